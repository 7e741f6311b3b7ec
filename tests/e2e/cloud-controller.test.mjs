// A Hetzner cluster whose nodes are initialized by a workload of the same update.
import assert from "node:assert/strict";
import { folderWith } from "../support/files.mjs";
import { CloudCluster } from "./support/clouds.mjs";
import { eventually, succeeds } from "./support/cluster.mjs";
import { shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import { deployment } from "./support/workloads.mjs";

const taint = "node.cloudprovider.kubernetes.io/uninitialized";

function chartOf(workload) {
  return folderWith({
    "Chart.yaml": "{ apiVersion: v2, name: chart, version: 1.0.0 }",
    "templates/workload.yaml": JSON.stringify(workload, null, 1),
  });
}

describeSlow("a cluster with its cloud's own controller", () => {
  let lab, cluster;

  /** The controller's image cannot be had. The test does its work, once the chart's pod runs. */
  async function initializeNodes(count) {
    const server = (await lab.clouds.list()).find(
      ({ urn, host }) => host && urn?.includes("k3s-main/"),
    );
    const kubectl = (words) => shell(lab, { name: server.host }, `k3s kubectl ${words}`);
    assert.match(await kubectl("get pods -l app=controller"), /Running/);
    const { items } = JSON.parse(await kubectl("get nodes -o json"));
    for (const { metadata, spec } of items) {
      if (spec.taints?.some(({ key }) => key === taint))
        await kubectl(`taint node ${metadata.name} ${taint}-`);
    }
    assert.equal(items.length, count);
  }

  before(async () => {
    lab = await sharedLab();
    cluster = new CloudCluster(lab, "own-controller");
    await cluster.initProject();
  });

  after(() => succeeds(cluster.pulumi("destroy", "--yes", "--skip-preview")));

  it("comes up although its waiting workers could take all the steps that the engine runs at once", async () => {
    const controller = deployment("controller");
    controller.spec.template.spec.tolerations = [{ key: taint, operator: "Exists" }];
    cluster.configure({
      adminCidrs: [lab.clouds.adminAddress],
      reach: "private",
      clouds: { hetzner: { location: "nbg1", serverType: "cx23" } },
      k3s: {
        config: { "disable-cloud-controller": true, "kubelet-arg": ["cloud-provider=external"] },
      },
      helm: {
        controller: { chart: chartOf(controller) },
        driver: { chart: chartOf(deployment("driver")), after: "controller" },
      },
    });
    cluster.changeNodes({
      main: { role: "master", cloud: "hetzner" },
      batch: { role: "worker", cloud: "hetzner", count: 2 },
    });
    await Promise.all([
      succeeds(cluster.up("--parallel", "2")),
      eventually(() => initializeNodes(3), 600),
    ]);

    await cluster.fetchKubeconfig();
    await cluster.assertReady(["main", "batch-0", "batch-1"]);
    assert.equal((await cluster.get("deployment", "driver")).status.readyReplicas, 1);
    const { nodes } = await cluster.outputs();
    assert.equal(
      (await cluster.get("node", "batch-0")).spec.providerID,
      `hcloud://${nodes["batch-0"].instanceId}`,
    );
  });
});
