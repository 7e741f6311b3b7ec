// Clusters that the first release's own code builds on running hosts, and today's code takes over.
// Each test starts where the last one ended.
import assert from "node:assert/strict";
import { join } from "node:path";
import { buildRelease, firstRelease, hasCommit } from "../compat/release.mjs";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, succeeds, TestCluster } from "./support/cluster.mjs";
import { Farm } from "./support/farm.mjs";
import { k3sConfig } from "./support/hosts.mjs";
import { actionsIn, nodesDisturbed } from "./support/plans.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const storage = "/var/lib/rancher/k3s/storage";
const ownFiles = ["/etc/rancher/k3s/audit.yaml", "/var/lib/rancher/k3s/notes", `${storage}/film`];
const reason = hasCommit(firstRelease) ? "" : " (skipped: this clone lacks that commit)";

(reason ? describe.skip : describe)(`a cluster that commit ${firstRelease} built${reason}`, () => {
  const oldBackup = join(folderWith(), "backup.tar.gz");
  let lab, farm, orchard, release;

  async function assertOnlyK3sIsGone(node) {
    const left = await farm.shell(
      node,
      "find /etc/rancher /var/lib/rancher /var/lib/kubelet /var/lib/k3span /usr/local/bin/k3s* ! -type d 2>/dev/null | sort",
    );
    assert.deepEqual(left.trim().split("\n"), ownFiles);
  }

  async function pulumi(...args) {
    const { dir, env } = await farm.json("env");
    return succeeds(farm.run(["pulumi", ...args, "--yes", "--skip-preview"], { cwd: dir, env }));
  }

  /** Runs `work`, which must restart and reconfigure no node that is awake. */
  async function harmlessly(work) {
    const configs = () => farm.ask("cat /etc/rancher/k3s/config.yaml 2>/dev/null; :");
    const before = await configs();
    assert.deepEqual(await farm.disturbedBy(work), []);
    assert.deepEqual(await configs(), before);
  }

  before(async () => {
    lab = await sharedLab();
    release = lab.versions.at(-1);
    farm = new Farm(lab, "farm", ["main", "barn", "shed", "hut", "lone"], { ownBackend: false });
    orchard = new TestCluster(lab, "orchard", { ownBackend: false });
    // By fstab, the mount is there again after a host has slept.
    await farm.ask(`mkdir -p /mnt/disk ${storage} /etc/rancher/k3s
      echo '/mnt/disk ${storage} none bind' >>/etc/fstab; mount ${storage}
      touch ${ownFiles.join(" ")}`);

    farm.checkout = orchard.checkout = await buildRelease(firstRelease);
    const workers = ["barn", "shed", "hut"].map((node) => [node, farm.entry(node, "worker")]);
    // With etcd, since that release cannot back up SQLite.
    const main = farm.entry("main", "master", { ha: true });
    const nodes = { main, ...Object.fromEntries(workers) };
    await Promise.all([
      succeeds(farm.addNode({ nodes })),
      succeeds(orchard.addNode({ nodes: { lone: farm.entry("lone", "master") } })),
    ]);
    await farm.fetchKubeconfig();
    await farm.kubectl("create", "configmap", "in-the-backup");
    await succeeds(farm.k3span("backup", oldBackup));
    farm.checkout = orchard.checkout = checkout;
  });

  after(() => farm.wipe());

  it("keeps a host's disk and files when it is destroyed by the scripts in its state", async () => {
    await succeeds(orchard.k3span("destroy", "--yes"));
    await assertOnlyK3sIsGone("lone");
  });

  it("keeps them when a node is removed by those scripts", async () => {
    await succeeds(farm.k3span("remove-node", "shed", "--yes"));
    await assertOnlyK3sIsGone("shed");
  });

  it("is updated with no node restarted or reconfigured, while a worker is away", async () => {
    await farm.sleep("hut");
    await harmlessly(async () => assert.match(await pulumi("up"), /node hut does not answer/));
    assert.equal((await k3sConfig(lab, farm.hosts.main))["secrets-encryption"], undefined);
  });

  it("updates that worker as harmlessly once it is back, and then changes no more", async () => {
    await farm.wake("hut");
    await eventually(() => farm.shell("hut", "systemctl is-active k3s-agent"));
    await harmlessly(async () => {
      const planned = await farm.runAsPlanned("up");
      assert.deepEqual([nodesDisturbed(planned.plan), planned.skipped], [[], []]);
    });
    await farm.shell("hut", "test -f /var/lib/k3span/v1/host.sh");
    await pulumi("up", "--expect-no-changes");
  });

  it("grows by a worker", async () => {
    const planned = await farm.runAsPlanned(...farm.addition("lone", "worker"));
    assert.deepEqual(actionsIn(planned), ["lone install"]);
  });

  it("is restored from that release's backup, with the nodes that it has now", async () => {
    await farm.kubectl("delete", "configmap", "in-the-backup");
    await farm.runAsPlanned("restore", oldBackup);
    await farm.get("configmap", "in-the-backup");
    assert.deepEqual(Object.keys(await farm.kubelets()), ["barn", "hut", "lone", "main"]);
    await farm.assertLevel(["main", "barn", "hut", "lone"], release);
  });

  it("is destroyed by plain pulumi, and its hosts keep their own files", async () => {
    await pulumi("destroy");
    await Promise.all(Object.keys(farm.hosts).map(assertOnlyK3sIsGone));
  });
});
