// kube-prometheus, on a light cluster whose master hands out a real API server's kubeconfig.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { succeeds } from "../e2e/support/cluster.mjs";
import { startApiServer } from "../e2e/support/light-cluster.mjs";
import { checkout } from "../support/files.mjs";
import { seconds } from "./measure.mjs";
import { addNodeTo } from "./nodes.mjs";

/** Five light nodes before an empty API server, in a lab of their own, and not yet made. */
async function describedCluster(stage, keys) {
  await stage.freshLab(0);
  await stage.lightHosts();
  const [carrier] = stage.lab.hosts;
  await startApiServer(stage.lab, carrier);
  const cluster = await stage.lightCluster([carrier.address, ...(await stage.take(4))]);
  return cluster.withoutMetricsServer().describe(keys);
}

async function freshCluster(stage, keys) {
  const cluster = await describedCluster(stage, keys);
  await cluster.apply();
  await cluster.fetchKubeconfig();
  return cluster;
}

/** As kube-prometheus's own instructions have it: the definitions first. */
async function kubectlApply({ manifests }, cluster) {
  const setup = join(manifests, "setup");
  if (!existsSync(setup))
    throw new Error(`${manifests} is not kube-prometheus's manifests folder.`);
  await cluster.kubectl("apply", "--server-side", "-f", setup);
  await cluster.kubectl("wait", "--for=condition=Established", "--all", "crd");
  await cluster.kubectl("apply", "--server-side", "-f", manifests);
}

const deploy = ({ manifests }, cluster) =>
  succeeds(cluster.k3span("deploy-manifests", manifests, "--no-wait"));

function render({ manifests }, cluster) {
  const argv = ["node", join(checkout, "automation/k3span.js"), "render", manifests];
  return succeeds(cluster.run(argv));
}

/** Each side gets an empty API server, and is timed on it twice. */
async function timeDeployments(stage) {
  const ours = await freshCluster(stage);
  const first = { ours: await seconds(() => deploy(stage, ours)) };
  const again = { ours: await seconds(() => deploy(stage, ours)) };
  const theirs = await freshCluster(stage);
  first.baseline = await seconds(() => kubectlApply(stage, theirs));
  again.baseline = await seconds(() => kubectlApply(stage, theirs));
  stage.keep("applied by kubectl", theirs);
  return { first, again };
}

const deployments = [];
const deployment = (which) => async (stage, index) =>
  (deployments[index] ??= await timeDeployments(stage))[which];

async function timeRender(stage) {
  // Even a client's dry run asks a server about each kind.
  const cluster = await stage.once("applied by kubectl", async () => {
    const fresh = await freshCluster(stage);
    await kubectlApply(stage, fresh);
    return fresh;
  });
  const dryRun = ["create", "--dry-run=client", "-R", "-f", stage.manifests, "-o", "yaml"];
  return {
    ours: await seconds(() => render(stage, cluster)),
    baseline: await seconds(() => cluster.kubectl(...dryRun)),
  };
}

async function timeAddNode(stage) {
  const loaded = await stage.once("with manifests", () =>
    freshCluster(stage, { manifests: [{ path: stage.manifests, wait: false }] }),
  );
  return {
    ours: await addNodeTo(stage, loaded),
    baseline: await addNodeTo(stage, await stage.running(5)),
  };
}

async function timeFirstUp(stage) {
  const manifests = [{ path: stage.manifests, wait: false }];
  const loaded = await describedCluster(stage, { manifests });
  const ours = await seconds(() => loaded.apply());
  const bare = await describedCluster(stage);
  return { ours, baseline: await seconds(() => bare.apply().then(() => deploy(stage, bare))) };
}

export const manifestRows = [
  { name: "add-node-with-manifests", target: 2, run: timeAddNode },
  { name: "deploy-first", target: 2, run: deployment("first") },
  { name: "deploy-again", target: 0.75, run: deployment("again") },
  { name: "render", target: 0.6, run: timeRender },
  { name: "first-up-with-manifests", target: 1.25, run: timeFirstUp },
].map((row) => ({ ...row, needsManifests: true }));
