import assert from "node:assert/strict";
import { hostname, userInfo } from "node:os";
import {
  describeCall,
  updateMessage,
} from "../../../../../dist/automation/engine/update-message.js";
import { entriesOf } from "../../../../../dist/automation/operations/inspect/history.js";

const at = (second) => new Date(second * 1000).toISOString();
const update = (second, message, more) => ({
  ...{ kind: "update", message, result: "succeeded" },
  ...{ startTime: at(second), endTime: at(second + 1), ...more },
});
const adding = (names, more) => ({
  kind: "nodes",
  add: { nodes: Object.fromEntries(names.map((name) => [name, {}])) },
  ...more,
});

describe("a cluster's history", () => {
  it("has one entry for a call, with the names from its request and the last result", () => {
    const call = describeCall("addNodes", { nodes: [{ host: "198.51.100.2" }] });
    const updates = [
      update(5, updateMessage(call, adding(["barn"]))),
      update(5, updateMessage(call, adding(["barn"])), { result: "failed" }),
      update(1, updateMessage(call, undefined), { kind: "refresh" }),
    ];
    assert.deepEqual(entriesOf(updates), [
      {
        ...{ startedAt: at(1), endedAt: at(6), who: `${userInfo().username}@${hostname()}` },
        ...{ command: "add-node", nodes: ["barn"], moreNodes: 0, sets: [], message: undefined },
        ...{ result: "succeeded", updates: 3 },
      },
    ]);
  });

  it("puts the sets' updates and plain pulumi's among the cluster's, newest first", () => {
    const message = (operation, options) => updateMessage(describeCall(operation, options));
    const entries = entriesOf([
      update(9, "Label the barn", { result: "failed", environment: { "exec.kind": "cli" } }),
      update(3, message("removeNode", { names: ["barn", "shed"] })),
      update(2, "", { kind: "refresh", environment: { "exec.kind": "auto.local" } }),
      update(1, "", { environment: { "exec.kind": "auto.local" } }),
      update(6, message("deployManifests", { name: "shop" }), { set: "shop" }),
    ]);
    assert.deepEqual(
      entries.map((it) => [it.command, it.nodes.join(), it.sets.join(), it.result, it.message]),
      [
        ["pulumi up", "", "", "failed", "Label the barn"],
        ["deploy-manifests", "", "shop", "succeeded", undefined],
        ["remove-node", "barn,shed", "", "succeeded", undefined],
        ["pulumi refresh, by a program", "", "", "succeeded", undefined],
        ["pulumi up, by a program", "", "", "succeeded", undefined],
      ],
    );
  });

  it("does not take the preparation of a large add for its success", () => {
    const names = Array.from({ length: 300 }, (_, n) => `node-${n}`);
    const request = adding(names, { identityOnly: true });
    const [entry] = entriesOf([update(1, updateMessage(describeCall("addNodes", {}), request))]);
    assert.deepEqual(
      [entry.result, entry.nodes, entry.moreNodes],
      ["unfinished", names.slice(0, 10), 290],
    );
  });

  it("is told of no option but names", () => {
    const options = { name: "barn", token: "hush", ssh: { password: "hush" }, node: "a hush" };
    assert.match(
      updateMessage(describeCall("rotateSshKey", options)),
      /^k3span rotate-ssh-key barn \(/,
    );
  });
});
