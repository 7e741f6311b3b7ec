// A program of the user's own, made of the parts. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, k3sConfig, k3sRuns } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import { dataIn, keepDataOn } from "./support/volumes.mjs";

describeSlow("a program made of the parts", () => {
  let lab, cluster, main, barn, settings;

  function change(more) {
    settings = { ...settings, ...more };
    cluster.env.PARTS = JSON.stringify(settings);
  }
  const metricsApi = () =>
    cluster.kubectl("get", "apiservice", "v1beta1.metrics.k8s.io", "--ignore-not-found");

  before(async () => {
    lab = await sharedLab();
    [main, barn] = lab.hosts;
    cluster = new TestCluster(lab, "parts", { ownBackend: true });
    cpSync(join(checkout, "tests/e2e/support/parts-program.cjs"), join(cluster.dir, "index.js"));
    cpSync(join(checkout, "examples/components/Pulumi.yaml"), join(cluster.dir, "Pulumi.yaml"));
    writeFileSync(join(cluster.dir, "package.json"), "{}");
    symlinkSync(join(checkout, "node_modules"), join(cluster.dir, "node_modules"));
    await succeeds(cluster.run(["pulumi", "stack", "init", cluster.name]));
    change({
      k3span: checkout,
      login: { user: lab.user, privateKey: readFileSync(lab.keyPath, "utf8") },
      hosts: { main: main.address, barn: barn.address },
    });
  });

  after(() => Promise.all([main, barn].map(({ name }) => lab.resetHost(name))));

  it("comes up with its Secrets encrypted, and changes nothing the second time", async () => {
    await succeeds(cluster.pulumi("up", "--yes"));
    const kubeconfig = await succeeds(
      cluster.pulumi("stack", "output", "kubeconfig", "--show-secrets"),
    );
    cluster.kubeconfig = join(folderWith({ kubeconfig }), "kubeconfig");
    assert.deepEqual(await cluster.readiness(), { barn: true, main: true });
    assert.equal((await k3sConfig(lab, main))["secrets-encryption"], true);
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("switches metrics-server off with no restart, and on again with one", async () => {
    await eventually(async () => assert.notEqual(await metricsApi(), ""));
    const runs = await k3sRuns(lab, [main, barn]);
    change({ metricsServer: false });
    await succeeds(cluster.up());
    assert.equal(await metricsApi(), "");
    assert.deepEqual(await k3sRuns(lab, [main, barn]), runs);

    change({ metricsServer: true });
    await succeeds(cluster.up());
    await eventually(async () => assert.notEqual(await metricsApi(), ""));
    assert.deepEqual(await k3sRuns(lab, [barn]), runs.slice(1));
  });

  it("restarts the worker for a setting that it fetches from the server", async () => {
    const runs = await k3sRuns(lab, [barn]);
    change({ config: { "disable-network-policy": true } });
    await succeeds(cluster.up());
    assert.notDeepEqual(await k3sRuns(lab, [barn]), runs);
  });

  it("retires a worker with a volume only with consent", async () => {
    const claim = await keepDataOn(cluster, "barn", "rows");
    change({ hosts: { main: main.address } });
    for (const attempt of [() => cluster.pulumi("preview"), () => cluster.up()])
      await fails(attempt(), [new RegExp(`${claim}: has its only copy on node barn`)]);
    assert.equal(await dataIn(cluster, "rows"), "precious\n");

    change({ allowDataLoss: [claim] });
    await succeeds(cluster.up());
    assert.match(cluster.transcript, /no controller, and end with it: default\/rows/);
    await assertClean(lab, barn);
  });
});
