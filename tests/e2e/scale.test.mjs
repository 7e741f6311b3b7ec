// Many nodes, on light hosts: real logins and scripts, and a k3s that starts nothing.
import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { startLightHosts } from "../lab/light/index.mjs";
import { fails, succeeds } from "./support/cluster.mjs";
import { shell } from "./support/hosts.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { LightCluster } from "./support/light-cluster.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("scale", () => {
  let lab, carrier, hosts, free;
  const take = (count) => free.splice(0, count);
  const clusterOf = (size, ssh = hosts.ssh) =>
    new LightCluster(lab, "many", { addresses: take(size), ssh });

  before(async () => {
    lab = await sharedLab();
    [carrier] = lab.hosts;
    hosts = await startLightHosts(lab, carrier, 1200);
    free = [...hosts.addresses];
  });
  after(() => lab.resetHost(carrier.name));

  describe("three servers and three workers", () => {
    let cluster;
    before(async () => {
      cluster = clusterOf(6);
      for (const name of ["node-1", "node-2"]) cluster.nodes[name].role = "ha";
      await cluster.describe().apply();
    });

    it("connects to no host in an up with nothing to do", async () => {
      assert.deepEqual(await hosts.connectionsDuring(() => cluster.apply()), []);
    });

    it("connects to the new node and one server in add-node, and to no other", async () => {
      const [host] = take(1);
      const connections = await hosts.connectionsDuring(() => cluster.addWorker(host));
      const [master] = cluster.addresses;
      // The server: is it up, and the roster. The node: its key, the preflight with its scripts,
      // the installation, the start, and the network check.
      assert.deepEqual(connections.toSorted(), [master, master, ...Array(5).fill(host)].sort());
    });

    it("keeps the last ten updates, and no backups", async () => {
      for (let update = 3; update < 12; update++) await cluster.apply();
      const kept = join(cluster.stateDir, ".pulumi");
      const history = readdirSync(join(kept, "history/k3span/many"));
      assert.equal(history.filter((file) => file.endsWith(".checkpoint.json")).length, 10);
      assert.ok(!readdirSync(kept).includes("backups"));
    });
  });

  it("finishes a large founding whose engine was killed, on the hosts that it had claimed", async () => {
    const cluster = clusterOf(40).describe();
    const up = ["up", "--yes", "--dir", "."];
    await interrupt(cluster, up, /node-\d\d: start, \d of \d: done/, "kill -9 of the engine too");
    const claimed = await hosts.claims(cluster.addresses);
    const saved = (await cluster.resources()).filter(({ type }) => type.startsWith("command:"));
    assert.ok(claimed.length > 0);
    assert.deepEqual(saved, []);

    assert.equal(Object.keys((await cluster.apply()).nodes).length, 40);
    const all = await hosts.claims(cluster.addresses);
    assert.equal(all.length, 40);
    for (const claim of claimed) assert.ok(all.includes(claim));
  });

  it("adds and destroys 40 nodes behind one jump host, whose sshd drops none", async () => {
    const jump = { host: carrier.address, user: lab.user };
    const cluster = clusterOf(1, { ...hosts.ssh, jump });
    await cluster.describe().apply();
    const addresses = take(40);
    const nodes = addresses.map((host) => ({ role: "worker", host, ssh: cluster.ssh }));
    const input = JSON.stringify(nodes);
    // Left to the command, this would be 8, and the program's own pacing would go untested.
    await succeeds(cluster.launch("addNode", ["-", "--parallel", "64"], { input }));
    assert.equal((await hosts.claims(addresses)).length, 40);
    await succeeds(cluster.k3span("destroy", "--yes", "--dir", "."));
    assert.deepEqual(await hosts.claims(addresses), []);

    assert.match(await shell(lab, carrier, "sshd -T"), /^maxstartups 10:30:100$/m);
    const journal = await shell(lab, carrier, "journalctl -u ssh -o cat");
    assert.ok(journal.match(/^Accepted publickey/gm).length >= 160);
    assert.doesNotMatch(journal, /MaxStartups/);
  });

  it("refuses a stack file past Pulumi's limit on config, and names the way out", async () => {
    const cluster = new LightCluster(lab, "many", hosts);
    const nodes = Object.entries(cluster.nodes).slice(0, 1000);
    const described = nodes.map(([name, node]) => [name, { ...node, ssh: hosts.ssh }]);
    cluster.configure({ nodes: Object.fromEntries(described) });
    await fails(cluster.k3span("up", "--yes", "--dir", "."), [/128 KiB.*k3span:nodesFile/], {
      code: 2,
      seconds: 30,
    });
  });

  it("makes a cluster of 1,000 nodes, half listed in a file and half added", async function () {
    this.timeout("45m");
    const cluster = clusterOf(500).describe();
    await cluster.apply();
    const file = join(cluster.dir, "more.yaml");
    const added = take(500);
    writeFileSync(file, stringify(added.map((host) => ({ role: "worker", host }))));
    await succeeds(cluster.k3span("add-node", file));

    let result;
    const connections = await hosts.connectionsDuring(async () => (result = await cluster.apply()));
    assert.deepEqual(connections, []);
    assert.equal(Object.keys(result.nodes).length, 1000);
    assert.equal(new Set(await hosts.claims([...cluster.addresses, ...added])).size, 1000);
  });
});
