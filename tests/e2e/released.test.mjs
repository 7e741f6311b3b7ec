// Clusters that the first release's own code builds on running hosts, and today's code takes over.
import assert from "node:assert/strict";
import { buildRelease, firstRelease, hasCommit } from "../compat/release.mjs";
import { checkout } from "../support/files.mjs";
import { succeeds, TestCluster } from "./support/cluster.mjs";
import { k3sConfig, k3sRuns, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const storage = "/var/lib/rancher/k3s/storage";
const ownFiles = ["/etc/rancher/k3s/audit.yaml", "/var/lib/rancher/k3s/notes", `${storage}/film`];
const reason = hasCommit(firstRelease) ? "" : " (skipped: this clone lacks that commit)";

(reason ? describe.skip : describe)(`a cluster that commit ${firstRelease} built${reason}`, () => {
  let lab, farm, orchard, main, barn, shed, lone;

  async function assertOnlyK3sIsGone(host) {
    const left = await shell(
      lab,
      host,
      "find /etc/rancher /var/lib/rancher /var/lib/kubelet /usr/local/bin/k3s* ! -type d 2>/dev/null | sort",
    );
    assert.deepEqual(left.trim().split("\n"), ownFiles);
  }

  before(async () => {
    lab = await sharedLab();
    [main, barn, shed, lone] = lab.hosts;
    const furnish = `mkdir -p /mnt/disk ${storage} /etc/rancher/k3s; mount --bind /mnt/disk ${storage}
      touch ${ownFiles.join(" ")}`;
    await Promise.all([main, barn, shed, lone].map((host) => shell(lab, host, furnish)));

    const released = await buildRelease(firstRelease);
    const found = async (name, nodes) => {
      const cluster = new TestCluster(lab, name, { ownBackend: false });
      cluster.checkout = released;
      await succeeds(cluster.addNode({ nodes }));
      cluster.checkout = checkout;
      return cluster;
    };
    const on = (role, host) => ({ role, host: host.address });
    [farm, orchard] = await Promise.all([
      found("farm", {
        main: on("master", main),
        barn: on("worker", barn),
        shed: on("worker", shed),
      }),
      found("orchard", { lone: on("master", lone) }),
    ]);
  });

  after(() => Promise.all([main, barn, shed, lone].map(({ name }) => lab.resetHost(name))));

  it("keeps a host's disk and files when it is destroyed by the scripts in its state", async () => {
    await succeeds(orchard.k3span("destroy", "--yes"));
    await assertOnlyK3sIsGone(lone);
  });

  it("keeps them when a node is removed by those scripts", async () => {
    await succeeds(farm.k3span("remove-node", "shed", "--yes"));
    await assertOnlyK3sIsGone(shed);
  });

  it("is updated with no node restarted or reconfigured, and then changes no more", async () => {
    const hosts = [main, barn];
    const look = () =>
      Promise.all([k3sRuns(lab, hosts), ...hosts.map((host) => k3sConfig(lab, host))]);
    const before = await look();
    const { dir, env } = JSON.parse(await succeeds(farm.k3span("env", "--json")));
    const pulumi = (...args) => succeeds(farm.run(["pulumi", ...args], { cwd: dir, env }));

    await pulumi("up", "--yes", "--skip-preview");
    assert.deepEqual(await look(), before);
    assert.equal(before[1]["secrets-encryption"], undefined);
    await pulumi("up", "--yes", "--skip-preview", "--expect-no-changes");

    await pulumi("destroy", "--yes", "--skip-preview");
    await Promise.all(hosts.map(assertOnlyK3sIsGone));
  });
});
