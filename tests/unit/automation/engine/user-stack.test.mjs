import assert from "node:assert/strict";
import { StackState } from "../../../../dist/automation/engine/state.js";
import { exportedCluster } from "../../../../dist/automation/engine/user-stack.js";
import { ClusterManager } from "../../../../dist/automation/index.js";
import { Cluster } from "../../../../dist/components/index.js";
import { folderWith } from "../../../support/files.mjs";
import { graphOf, release } from "../../support/graph.mjs";

const stackWith = (outputs) => ({ urn: "stack", type: "pulumi:pulumi:Stack", outputs });

/** The state of a stack "dev" with two Clusters, one's name the start of the other's. */
async function deployment() {
  let record;
  await graphOf(() => {
    const nodes = { main: { role: "master", host: "198.51.100.1", labels: { zone: "north" } } };
    const cluster = new Cluster("shop", { k3s: { version: release }, nodes });
    return { done: cluster.record.apply((it) => (record = it)) };
  });
  // With the types of its parents, which under the mocks include the stack.
  const [clusterType] = JSON.parse(record).resource.split("::");
  const clusterNamed = (name, node) => {
    const parts = [
      [clusterType, name],
      ["k3span:index:MasterNode", `${name}-${node}`],
      ["command:remote:Command", `${name}-${node}/host`],
    ];
    const urnOf = (depth) => {
      const types = parts.slice(0, depth + 1).map(([type]) => type);
      return depth < 0 ? "stack" : `urn:pulumi:dev::store::${types.join("$")}::${parts[depth][1]}`;
    };
    return parts.map(([type], depth) => ({
      type,
      urn: urnOf(depth),
      parent: urnOf(depth - 1),
      id: name,
    }));
  };
  const outputs = { k3span: { plaintext: JSON.stringify(record) }, record: 7, kubeconfig: "other" };
  return {
    resources: [
      stackWith(outputs),
      ...clusterNamed("shop-b", "other"),
      ...clusterNamed("shop", "main"),
    ],
  };
}

describe("a stack of the user's own program", () => {
  it("is read as its exported cluster, whatever else it holds", async () => {
    const state = new StackState(exportedCluster(await deployment(), "dev"));
    assert.deepEqual([state.nodes, state.unfinishedNodes], [["main"], []]);
    assert.equal(state.partOf("main", "host").id, "shop");
    assert.deepEqual(state.record.file.nodes.main.labels, { zone: "north" });
    assert.equal(state.outputs.k3sVersion, release);
    assert.match(state.outputs.kubeconfig, /198.51.100.1:6443/);
  });

  it("says what to export, and repeats nothing of a wrong output", () => {
    for (const outputs of [{}, { k3span: "hush" }, { k3span: { hush: 1 } }]) {
      assert.throws(
        () => exportedCluster({ resources: [stackWith(outputs)] }, "dev"),
        ({ message }) =>
          message.includes("export const k3span = cluster.record") && !message.includes("hush"),
      );
    }
  });

  it("is refused by every method that changes something", async () => {
    const dir = folderWith({ "Pulumi.yaml": "name: store\nruntime: nodejs\n" });
    const manager = new ClusterManager({ dir, home: folderWith() });
    const methods = `addNode addNodes addFlat removeNode up destroy upgrade repair replace restore rotateToken
      rotateCerts deployManifests removeManifests createRegistrySecrets unlock recoverState pruneHistory init remote`;
    for (const method of methods.split(/\s+/)) {
      await assert.rejects(manager[method]({ cluster: "dev" }), {
        code: "refused",
        message: /project "store".*change that program and run "pulumi up"/,
      });
    }
  });
});
