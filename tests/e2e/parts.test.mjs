// A program of the user's own, made of the parts. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { Farm } from "./support/farm.mjs";
import { deployOn } from "./support/faults.mjs";
import { assertClean, k3sConfig, k3sRuns, outages, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { itSlow } from "./support/slow.mjs";
import { dataIn, keepDataOn } from "./support/volumes.mjs";

describe("a program made of the parts", () => {
  let lab, cluster, main, barn, shed, settings;

  function change(more) {
    settings = { ...settings, ...more };
    cluster.env.PARTS = JSON.stringify(settings);
  }
  /** Of the Deployment that is named after the node. A restart would leave it; a drain does not. */
  const podOn = (node) => cluster.kubectl("get", "pods", "-l", `app=${node}`, "-o", "name");
  const metricsApi = () =>
    cluster.kubectl("get", "apiservice", "v1beta1.metrics.k8s.io", "--ignore-not-found");

  before(async () => {
    lab = await sharedLab();
    [main, barn, shed] = lab.hosts;
    cluster = new Farm(lab, "parts", ["main", "barn", "shed"]);
    cpSync(join(checkout, "tests/e2e/support/parts-program.cjs"), join(cluster.dir, "index.js"));
    cpSync(join(checkout, "examples/components/Pulumi.yaml"), join(cluster.dir, "Pulumi.yaml"));
    writeFileSync(join(cluster.dir, "package.json"), "{}");
    symlinkSync(join(checkout, "node_modules"), join(cluster.dir, "node_modules"));
    await succeeds(cluster.run(["pulumi", "stack", "init", cluster.name]));
    change({
      k3span: checkout,
      login: { user: lab.user, privateKey: readFileSync(lab.keyPath, "utf8") },
      hosts: { main: main.address, barn: barn.address, shed: shed.address },
      version: lab.versions[0],
    });
  });

  after(() => cluster.wipe());

  it("comes up with its Secrets encrypted, and changes nothing the second time", async () => {
    await succeeds(cluster.pulumi("up", "--yes"));
    const kubeconfig = await succeeds(
      cluster.pulumi("stack", "output", "kubeconfig", "--show-secrets"),
    );
    cluster.kubeconfig = join(folderWith({ kubeconfig }), "kubeconfig");
    assert.deepEqual(await cluster.readiness(), { barn: true, main: true, shed: true });
    assert.equal((await k3sConfig(lab, main))["secrets-encryption"], true);
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("refuses a release that skips a minor version, and changes no host", async () => {
    const [running] = lab.versions;
    change({ version: lab.nextMinorRelease });
    const disturbed = await cluster.disturbedBy(async () => {
      for (const attempt of [() => cluster.pulumi("preview"), () => cluster.up()])
        await fails(attempt(), [/one minor version/], { seconds: 180 });
    });
    assert.deepEqual(disturbed, []);
    assert.deepEqual(Object.values(await cluster.binaries()), Array(3).fill(running));
    change({ version: running });
  });

  it("backs up for another release, and then drains and restarts one node at a time", async () => {
    const release = lab.versions.at(-1);
    for (const node of ["barn", "shed"]) await deployOn(cluster, node, node);
    const pods = { barn: await podOn("barn"), shed: await podOn("shed") };
    change({ version: release });
    await succeeds(cluster.up());
    await cluster.assertLevel(["main", "barn", "shed"], release);
    const backup = `/var/lib/rancher/k3s/server/before-${release}.tar.gz`;
    assert.match(await shell(lab, main, `tar -tzf ${backup}`), /state\.db/);

    const [server, ...workers] = await outages(lab, [main, barn, shed]);
    const times = [server, ...workers.toSorted(([a], [b]) => a - b)].flat();
    assert.ok(times[0] > 0);
    assert.deepEqual(
      times,
      times.toSorted((a, b) => a - b),
    );
    for (const node of ["barn", "shed"]) assert.notEqual(await podOn(node), pods[node]);
  });

  itSlow("switches metrics-server off with no restart, and on again with one", async () => {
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

  itSlow("restarts the worker for a setting that it fetches from the server", async () => {
    const runs = await k3sRuns(lab, [barn]);
    change({ config: { "disable-network-policy": true } });
    await succeeds(cluster.up());
    assert.notDeepEqual(await k3sRuns(lab, [barn]), runs);
  });

  itSlow("retires a worker with a volume only with consent", async () => {
    const claim = await keepDataOn(cluster, "barn", "rows");
    change({ hosts: { main: main.address, shed: shed.address } });
    for (const attempt of [() => cluster.pulumi("preview"), () => cluster.up()])
      await fails(attempt(), [new RegExp(`${claim}: has its only copy on node barn`)]);
    assert.equal(await dataIn(cluster, "rows"), "precious\n");

    change({ allowDataLoss: [claim] });
    await succeeds(cluster.up());
    assert.match(cluster.transcript, /no controller, and end with it: default\/rows/);
    await assertClean(lab, barn);
  });
});
