import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import {
  copyStackFile,
  listsNode,
  outlineOfFile,
} from "../../../../dist/automation/engine/stack-file.js";
import { folderWith } from "../../../support/files.mjs";

const projectWith = (text, more) => ({
  dir: folderWith({ ...(text && { "Pulumi.farm.yaml": text }), ...more }),
});
const copied = (text) =>
  parse(readFileSync(copyStackFile(projectWith(text), "farm", folderWith(), "v1:a:b"), "utf8"));

describe("a stack's file", () => {
  it("is copied with the state's salt, unless it says how its secrets open", () => {
    assert.deepEqual(copied(), { encryptionsalt: "v1:a:b" });
    const marked = "\ufeffconfig:\r\n  a: b\r\n";
    for (const text of ["config:\n  a: b\n", marked, Buffer.from(marked, "utf16le")])
      assert.deepEqual(copied(text), { encryptionsalt: "v1:a:b", config: { a: "b" } });
    for (const own of [
      "encryptionsalt: v1:c:d\nconfig: {}",
      "secretsprovider: awskms://k\nconfig:",
    ])
      assert.deepEqual(copied(own), parse(own));
  });

  it("is refused by name for an alias with no anchor, which may be a password", () =>
    assert.throws(
      () => outlineOfFile(projectWith("config:\n  k3span:ssh: { password: *hunter2 }"), "farm"),
      ({ code, message }) =>
        code === "invalid-input" &&
        /farm\.yaml .* line 2: .*alias/.test(message) &&
        !message.includes("hunter2"),
    ));

  it("is refused for a line at column 0 before Pulumi, which may delete that line, has read it", () =>
    assert.throws(
      () => outlineOfFile(projectWith("config: {}\nbarn: { role: worker, host: x }"), "farm"),
      /barn: Pulumi ignores this key/,
    ));

  it("lists a group's members, apart from those that it is without", () => {
    const nodes = { barn: {}, vm: { count: "3", without: ["vm-1"] } };
    const names = ["barn", "barn-0", "shed", "vm-0", "vm-1", "vm-2", "vm-3"];
    assert.deepEqual(
      names.filter((name) => listsNode({ nodes }, name)),
      ["barn", "vm-0", "vm-2"],
    );
  });

  it("lists its own nodes and those of the file that it names", () => {
    const text = "config:\n  k3span:nodes: { a: { host: x } }\n  k3span:nodesFile: more.yaml";
    const project = projectWith(text, { "more.yaml": "b: { cloud: aws }" });
    assert.deepEqual(outlineOfFile(project, "farm").nodes, {
      a: { host: "x" },
      b: { cloud: "aws" },
    });
    const { nodes, keys, manifestBytes } = outlineOfFile(projectWith(), "farm");
    assert.deepEqual([nodes, keys, manifestBytes()], [{}, [], 0]);
  });

  it("gives its keys in one spelling, and the size of the manifests that it would apply", () => {
    const text = "config:\n  helm: {}\n  k3span:manifests: [{ path: apps, exclude: old }]";
    const files = {
      "apps/a.yaml": "123",
      "apps/b/c.json": "45",
      "apps/old/d.yaml": "6",
      "apps/e.md": "7",
    };
    const { keys, manifestBytes } = outlineOfFile(projectWith(text, files), "farm");
    assert.deepEqual([keys, manifestBytes()], [["helm", "manifests"], 5]);
    assert.equal(outlineOfFile(projectWith(text), "farm").manifestBytes(), 0);
  });
});
