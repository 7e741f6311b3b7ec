// The autoscaler. These rows have no baseline, and their targets are in seconds.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { apply, barePod, podSpec, startAutoscaler } from "../e2e/support/autoscaler.mjs";
import { CloudCluster } from "../e2e/support/clouds.mjs";
import { eventually, succeeds } from "../e2e/support/cluster.mjs";
import { seconds } from "./measure.mjs";

async function clusterWithPools(stage) {
  const lab = await stage.freshLab(2);
  const [main, spare] = lab.hosts;
  const cluster = new CloudCluster(lab, "bench");
  await cluster.initProject();
  cluster.configure({
    ssh: { user: lab.user, keyPath: lab.keyPath },
    k3s: { config: { disable: ["traefik"] } },
    nodes: { main: { role: "master", host: main.address } },
    pools: {
      spare: { hosts: [spare.address], cpu: 2, memory: "2Gi" },
      burst: { cloud: "aws", region: "eu-west-2", instanceType: "t3.large", max: 1 },
    },
  });
  await succeeds(cluster.k3span("up", "--yes"));
  await cluster.fetchKubeconfig();
  return cluster;
}

/** From before the pod is made, until the autoscaler calls `addNodes`. */
const reaction = (pool) => async (stage) => {
  const cluster = await stage.once("cluster with pools", () => clusterWithPools(stage));
  const memory = ["configmap", "-n", "kube-system", "k3span-autoscaler"];
  await cluster.kubectl("delete", ...memory, "--ignore-not-found");
  const autoscaler = startAutoscaler(cluster);
  // Its first pass has just ended then, so the pod has nearly all of the interval to wait.
  await eventually(() => cluster.get(...memory));
  const ours = await seconds(async () => {
    await apply(
      cluster,
      barePod("waiting", podSpec("1", { nodeSelector: { "k3span.io/pool": pool } })),
    );
    for (let waited = 0; autoscaler.decisions().length === 0 && waited < 60_000; waited += 50)
      await sleep(50);
  });
  await autoscaler.stop();
  assert.equal(autoscaler.decisions()[0]?.action, "grow");
  await cluster.kubectl("delete", "pod", "waiting");
  await succeeds(cluster.k3span("scale", pool, "0", "--yes"));
  return { ours };
};

function largeDecision() {
  const script = join(import.meta.dirname, "large-decision.mjs");
  return JSON.parse(execFileSync(process.execPath, [script]));
}

export const poolRows = [
  { name: "autoscale-reaction", target: 15, run: reaction("spare") },
  { name: "autoscale-first-burst", target: 15, run: reaction("burst") },
  { name: "autoscale-decision", target: 1, run: largeDecision },
];
