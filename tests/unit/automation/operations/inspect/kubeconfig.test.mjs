import assert from "node:assert/strict";
import { lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { mergeKubeconfig } from "../../../../../dist/automation/operations/inspect/kubeconfig.js";
import { writePrivateFile } from "../../../../../dist/automation/private-file.js";
import { tokenKubeconfig } from "../../../../../dist/core/k3s/kubeconfig.js";
import { folderWith } from "../../../../support/files.mjs";

const own = (server) =>
  JSON.stringify({
    clusters: [{ name: "default", cluster: { server } }],
    users: [{ name: "default", user: { token: server } }],
  });
const merge = (into, server = "https://new") =>
  mergeKubeconfig(into, own(server), "k3span-default", "config");
const theirs = `# at work
kind: Config
clusters:
  - { name: default, cluster: { server: "https://theirs" } }
users: null
contexts: [{ name: default, context: { cluster: default, namespace: "007" } }]
current-context: default
`;

describe("merging a kubeconfig", () => {
  it("keeps the other entries, the comments and the current context", () => {
    const [before, after] = [parse(theirs), parse(merge(theirs))];
    assert.deepEqual(
      [after.clusters[0], after.contexts[0], after["current-context"]],
      [before.clusters[0], before.contexts[0], "default"],
    );
    assert.deepEqual(after.users, [{ name: "k3span-default", user: { token: "https://new" } }]);
    assert.match(merge(theirs), /^# at work/);
  });

  it("replaces its own earlier entries, and starts an empty file", () => {
    assert.equal(merge(merge("", "https://old")), merge(""));
    assert.equal(parse(merge(""))["current-context"], "k3span-default");
  });

  it("keeps the admin's entries beside a user's, whose context follows its namespace", () => {
    const add = (into, namespace) =>
      mergeKubeconfig(into, tokenKubeconfig(own("a"), "ada@x", "t", namespace), "ada@x", "config");
    const { users, contexts } = parse(add(add(merge(""), "shop"), "007"));
    assert.deepEqual(users, [parse(merge("")).users[0], { name: "ada@x", user: { token: "t" } }]);
    assert.deepEqual(
      contexts.map(({ context }) => context.namespace),
      [undefined, "007"],
    );
  });

  it("refuses a file that is something else", () => {
    for (const text of ["a: [", "- list", "kind: Pod", "clusters: text"])
      assert.throws(() => merge(text), /config is not a kubeconfig, and was left alone/);
  });

  it("writes through a link, for the owner alone", () => {
    const folder = folderWith({ real: "old" });
    const [real, link] = ["real", "link"].map((name) => join(folder, name));
    symlinkSync(real, link);
    writePrivateFile(link, "new");
    assert.deepEqual(
      [readFileSync(real, "utf8"), statSync(real).mode & 0o777, lstatSync(link).isSymbolicLink()],
      ["new", 0o600, true],
    );
    assert.throws(() => writePrivateFile(folder, "x"), /it is not a file/);
  });
});
