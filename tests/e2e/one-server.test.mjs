// The cases of day two that one server shows. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { pinPod } from "./support/faults.mjs";
import { assertClean, etcdMembers, outages, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("day two on one server", () => {
  let lab, cluster, nodes, main, barn, shed, silo;

  const changeNodes = (change) => cluster.configure({ nodes: (nodes = { ...nodes, ...change }) });
  const wipe = (...hosts) => Promise.all(hosts.map(({ name }) => lab.resetHost(name)));
  const workersWith = (config) =>
    Object.fromEntries(
      Object.entries({ barn, shed, silo }).map(([name, { address }]) => [
        name,
        { role: "worker", host: address, config },
      ]),
    );

  before(async () => {
    lab = await sharedLab();
    [main, barn, shed, silo] = lab.hosts;
    cluster = new TestCluster(lab, "small", { ownBackend: true });
    await cluster.initProject();
    cluster.configure({ ssh: { user: lab.user, keyPath: lab.keyPath }, timeouts: { drain: 10 } });
    changeNodes({ main: { role: "master", host: main.address, ha: true }, ...workersWith({}) });
    await succeeds(cluster.up());
    await cluster.fetchKubeconfig();
  });

  after(() => wipe(main, barn, shed, silo));

  it("restarts as many workers at once as maxUnavailable allows", async () => {
    // Long enough for the restarts to overlap, whatever the load.
    const slowStart = `mkdir -p /run/systemd/system/k3s-agent.service.d; cd /run/systemd/system/k3s-agent.service.d
      printf '[Service]\\nExecStartPre=/bin/sleep 15\\n' >slow.conf`;
    await Promise.all([barn, shed, silo].map((host) => shell(lab, host, slowStart)));
    cluster.configure({ maxUnavailable: 2 });
    changeNodes(workersWith({ "kubelet-arg": ["max-pods=60"] }));
    await succeeds(cluster.up());

    const spans = await outages(lab, [barn, shed, silo]);
    const downAt = (time) => spans.filter(([from, to]) => from <= time && time < to).length;
    assert.ok(spans.every(([from]) => from > 0));
    assert.equal(Math.max(...spans.map(([from]) => downAt(from))), 2);
  });

  it("removes a live node past a disruption budget only by force", async () => {
    await pinPod(cluster, "silo");
    changeNodes({ silo: undefined });
    await fails(cluster.up(), [/node silo: could not be drained[^]*stubborn/], { seconds: 400 });
    assert.equal((await cluster.get("node", "silo")).spec.unschedulable, undefined);

    const result = await cluster.json("up", "--yes", "--force");
    assert.deepEqual(result.notCleaned, []);
    assert.deepEqual(await cluster.readiness(), { main: true, barn: true, shed: true });
    await assertClean(lab, silo);
  });

  it("restores a backup into a new stack, on fresh hosts and under other names", async () => {
    const file = join(folderWith(), "backup.tar.gz");
    await cluster.kubectl("create", "configmap", "in-the-backup");
    await succeeds(cluster.k3span("backup", file));
    await wipe(main, barn, shed);

    cluster = new TestCluster(lab, "reborn", { ownBackend: true });
    await cluster.initProject();
    cluster.configure({ ssh: { user: lab.user, keyPath: lab.keyPath } });
    nodes = {};
    changeNodes({
      head: { role: "master", host: shed.address },
      hand: { role: "worker", host: main.address },
    });
    await succeeds(cluster.up());
    await succeeds(cluster.k3span("restore", file, "--yes"));

    await cluster.fetchKubeconfig();
    await cluster.get("configmap", "in-the-backup");
    assert.deepEqual(await cluster.readiness(), { head: true, hand: true });
    assert.deepEqual(await etcdMembers(lab, shed), ["head"]);
    await succeeds(cluster.up("--expect-no-changes"));
  });
});
