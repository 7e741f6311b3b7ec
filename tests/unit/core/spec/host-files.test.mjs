import assert from "node:assert/strict";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { bytesOf, filesOf } from "../../../../dist/core/spec/host-files.js";
import { folderWith } from "../../../support/files.mjs";

const main = { role: "master", host: "192.0.2.1", ssh: { password: "x" } };
const sources = {
  "windows.conf": "\uFEFFa\r\nb\r\n",
  binary: Buffer.from([0xff, 0xfe, 0]),
  half: "x".repeat(140_000),
  big: "x".repeat(300_000),
};
const check = (keys) => checkSpec({ nodes: { main }, ...keys }, folderWith(sources));

describe("a spec's files and packages", () => {
  for (const source of ["windows.conf", "binary"])
    it(`keep each byte of ${source}`, () => {
      const [file] = check({ files: [{ path: "/etc/a", source }] }).files;
      assert.deepEqual(bytesOf(file), Buffer.from(sources[source]));
    });

  it("give a node its own file in the place of the cluster's", () => {
    const file = (path, content) => ({ path, content });
    const spec = { files: [file("/a", "all"), file("/b", "all")] };
    assert.deepEqual(filesOf({ files: [file("/a", "own")] }, spec), [
      file("/a", "own"),
      file("/b", "all"),
    ]);
  });

  const one = (keys) => ({ files: [{ path: "/etc/a", content: "", ...keys }] });
  const from = (...names) => ({ files: names.map((source, at) => ({ path: `/${at}`, source })) });
  for (const [what, keys, message] of [
    ["a relative path", one({ path: "etc/a" }), /an absolute path/],
    ["a path that climbs", one({ path: "/etc/../a" }), /an absolute path/],
    ["a path with a line break", one({ path: "/etc/a\nb" }), /an absolute path/],
    ["k3s's config", one({ path: "/etc/rancher/k3s/config.yaml.d/a.yaml" }), /go under config/],
    ["a mode without quotes", one({ mode: 420 }), /put it in quotes/],
    ["two contents", one({ source: "half" }), /give one of/],
    ["a path twice", { files: [...one().files, ...one().files] }, /listed twice/],
    ["a missing source", from("gone"), /files.0.*no such file/s],
    ["a large source", from("big"), /larger than 256 KiB/],
    ["too much together", from("half", "half"), /256 KiB together/],
    ["a package that is an option", { packages: ["--purge"] }, /package's name/],
    ["one that apt would remove", { packages: ["sudo-"] }, /package's name/],
    ["an unknown package manager", { packages: [{ brew: "a" }] }, /packages/],
  ])
    it(`refuse ${what}`, () =>
      assert.throws(() => check(keys), { code: "invalid-input", message }));
});
