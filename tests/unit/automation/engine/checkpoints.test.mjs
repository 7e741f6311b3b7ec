import assert from "node:assert/strict";
import {
  destroyNeedsNoCheckpoints,
  lacksIdentity,
  needsNoCheckpoints,
} from "../../../../dist/automation/engine/checkpoints.js";
import { StackState } from "../../../../dist/automation/engine/state.js";
import { encodeRecord } from "../../../../dist/core/state/record.js";
import { commandUrn, edge, recordOf, secret, urnOf } from "../../support/records.mjs";

const hosts = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`w${n}`, edge("worker", n + 1)]));
const cloudWorker = { role: "worker", cloud: "hetzner" };
const server = {
  urn: urnOf("hcloud:index/server:Server", "x"),
  type: "hcloud:index/server:Server",
};

function stateOf(count, ...others) {
  const nodes = hosts(count);
  const record = secret(encodeRecord(recordOf({ added: { nodes } })));
  const commands = Object.keys(nodes)
    .flatMap((name) => [commandUrn(name, "host"), commandUrn(name, "service")])
    .map((urn) => ({ urn, type: "command:remote:Command" }));
  const stack = { urn: "stack", type: "pulumi:pulumi:Stack", outputs: { record } };
  return new StackState({ resources: [stack, ...commands, ...others] });
}

const skips = (change, state) =>
  needsNoCheckpoints({ kind: "nodes", targeted: true, ...change }, state);
const upSkips = (nodes, state, keys = [], bytes = 0) =>
  needsNoCheckpoints({ kind: "up" }, state, { nodes, keys, manifestBytes: () => bytes });
const addHost = { add: { nodes: { barn: edge("worker", 200) } } };
const addHosts = { add: { nodes: hosts(90) } };

describe("checkpoints", () => {
  it("are kept while they are cheap", () => {
    assert.ok(!skips(addHost, stateOf(5)));
    assert.ok(!upSkips(hosts(10), undefined));
    assert.ok(!destroyNeedsNoCheckpoints(stateOf(5)));
  });

  it("are skipped where many hosts are installed, or a large cluster is destroyed", () => {
    assert.ok(skips(addHosts, stateOf(60)));
    assert.ok(skips(addHosts, stateOf(1)));
    assert.ok(upSkips(hosts(60), undefined));
    assert.ok(destroyNeedsNoCheckpoints(stateOf(60)));
  });

  it("are kept for one new host, where noting it would cost more", () => {
    assert.ok(!skips(addHost, stateOf(60)));
  });

  it("are kept wherever a running node could change", () => {
    assert.ok(!upSkips(hosts(90), stateOf(60)));
    assert.ok(!skips({ ...addHosts, targeted: false }, stateOf(60)));
    assert.ok(!skips({ remove: ["w1"] }, stateOf(60)));
    assert.ok(!skips({ operation: { kind: "rotate-token" }, targeted: false }, stateOf(60)));
  });

  it("are kept wherever a machine could be made or deleted", () => {
    assert.ok(!skips({ add: { nodes: { ...hosts(90), vm: cloudWorker } } }, stateOf(60)));
    assert.ok(!upSkips({ ...hosts(60), vm: cloudWorker }, undefined));
    assert.ok(!upSkips(hosts(60), new StackState({ resources: [server] })));
    assert.ok(!destroyNeedsNoCheckpoints(stateOf(60, server)));
    const virsh = { urn: "domain", type: "command:local:Command" };
    assert.ok(!destroyNeedsNoCheckpoints(stateOf(60, virsh)));
  });

  it("are skipped beside machines that the update does not target", () => {
    assert.ok(skips(addHosts, stateOf(60, server)));
  });

  it("are kept for what no note could tell of", () => {
    for (const keys of [["helm"], ["pools"], ["cluster"], ["join", "manifests"]])
      assert.ok(!upSkips(hosts(60), undefined, keys, 5e6), keys.join());
    assert.ok(upSkips(hosts(60), undefined, ["join"]));
  });

  it("are skipped for large manifests only in a new cluster on the user's hosts", () => {
    const skipsWith = (nodes, state, bytes = 5e6) => upSkips(nodes, state, ["manifests"], bytes);
    const object = { urn: "map", type: "kubernetes:core/v1:ConfigMap" };
    assert.ok(skipsWith(hosts(1), undefined));
    assert.ok(!skipsWith(hosts(1), undefined, 5e4));
    assert.ok(!skipsWith(hosts(2), stateOf(1)));
    assert.ok(!skipsWith({ vm: cloudWorker }, undefined));
    assert.ok(!skipsWith(hosts(1), new StackState({ resources: [object] })));
  });

  it("are skipped after a failed founding only for hosts that it has noted", () => {
    const note = JSON.stringify({ clusterId: "1d", spec: { nodes: hosts(60) } });
    const failed = new StackState({
      resources: [
        { urn: "stack", type: "pulumi:pulumi:Stack", outputs: { incomingHosts: secret(note) } },
        { urn: commandUrn("w0", "host"), type: "command:remote:Command" },
      ],
    });
    assert.equal(failed.unfinishedNodes.length, 60);
    assert.deepEqual(failed.outputs, {});
    assert.ok(upSkips(hosts(60), failed));
    assert.ok(!upSkips(hosts(61), failed));
    assert.ok(!upSkips(hosts(60), failed, ["manifests"]));
  });

  it("save a new cluster's identity first, unless that would delete a failed founding's nodes", () => {
    const host = { urn: commandUrn("w0", "host"), type: "command:remote:Command" };
    assert.ok(lacksIdentity(undefined));
    assert.ok(lacksIdentity(new StackState({})));
    assert.ok(!lacksIdentity(new StackState({ resources: [host] })));
    assert.ok(!lacksIdentity(stateOf(0)));
  });
});
