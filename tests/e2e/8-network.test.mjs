// An app that needs the pods' network, DNS and a local volume, through the life of a small cluster.
// Each test starts where the last one ended.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { checkout, folderWith, realManifests } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, k3sRuns, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const claim = "PersistentVolumeClaim/visits/visits";

describe("an app across a server and two workers", () => {
  let lab, cluster, hosts, clone, home, firstVisit;

  const podOf = async (app) => {
    const { items } = await cluster.get("pods", "-n", "visits", "-l", `app=${app}`);
    assert.equal(items.length, 1);
    return items[0];
  };
  const visits = async () => {
    const cat = ["exec", "-n", "visits", "deploy/visitor", "--", "cat", "/data/visits"];
    return (await cluster.kubectl(...cat)).trim().split("\n");
  };
  const firewall = (host, rule) =>
    shell(
      lab,
      host,
      `nft 'add table inet test; flush table inet test
        add chain inet test input { type filter hook input priority 0; }
        ${rule ? `add rule inet test input ${rule}` : ""}'`,
    );
  const failedChecks = async () => {
    const { stdout } = await fails(cluster.k3span("check", "--json"), [], { code: 3 });
    return JSON.parse(stdout).checks.filter(({ state }) => state === "failed");
  };
  const worker = (name, host = hosts[name]) => ({ name, role: "worker", host: host.address });

  before(async () => {
    lab = await sharedLab();
    const [main, barn, shed, fourth] = lab.hosts;
    [hosts, clone] = [{ main, barn, shed }, fourth];
    cluster = new TestCluster(lab, "visits", { ownBackend: false });
  });

  after(() => Promise.all([...Object.values(hosts), clone].map(({ name }) => lab.resetHost(name))));

  it("is built by addNode.js, which fails for a worker whose pods reach nothing", async () => {
    const founding = await cluster.addNode({
      name: "main",
      role: "master",
      host: hosts.main.address,
      reach: "private",
      k3s: { version: lab.versions.at(-2) },
      timeouts: { ready: 40 },
    });
    await succeeds(founding);
    assert.match(founding.stderr, /main: its pods' network was not checked: .*no other live node/);
    await cluster.fetchKubeconfig();
    assert.doesNotMatch((await cluster.addNode(worker("barn"))).stderr, /not checked|error/);

    await firewall(hosts.shed, "udp dport 8472 drop");
    await fails(
      cluster.addNode(worker("shed")),
      [/node shed: has joined, but its pods do not reach those of main .*UDP port 8472/],
      { code: 1, seconds: 120 },
    );
    await firewall(hosts.shed);
    await succeeds(cluster.addNode(worker("shed")));
    assert.deepEqual(await cluster.readiness(), { main: true, barn: true, shed: true });
  });

  it("finds its Service by name on another node, and writes to its volume", async () => {
    // The volume is to be on a worker.
    await cluster.kubectl("cordon", "main");
    await succeeds(cluster.launch("deployManifests", [join(checkout, "examples/visits")]));
    await cluster.kubectl("uncordon", "main");

    home = (await podOf("visitor")).spec.nodeName;
    const away = (await podOf("web")).spec.nodeName;
    assert.notEqual(home, away);
    [firstVisit] = await visits();
    assert.match(firstVisit, new RegExp(`^\\S+ ${home} heard: Hello from ${away}$`));
    const onDisk = "head -n1 /var/lib/rancher/k3s/storage/pvc-*_visits_visits/visits";
    assert.equal(await shell(lab, hosts[home], onDisk), `${firstVisit}\n`);
  });

  it("passes check, which leaves nothing behind", async () => {
    const traces = () =>
      Promise.all([
        cluster.kubectl("get", "pods,namespaces,configmaps", "-A", "-o", "name"),
        ...Object.values(hosts).map((host) =>
          shell(
            lab,
            host,
            "ip -o link show type veth | cut -d: -f2; ls -d /tmp/tmp.*; grep -rl k3span /var/lib/cni; pgrep -xf 'sleep 300'; :",
          ),
        ),
      ]);
    // metrics-server is the last to serve.
    await cluster.awaitApiServices();
    const before = await traces();
    const lines = await succeeds(cluster.k3span("check"));
    assert.match(lines, /^passed +pods +edge +3 links carried small and full-sized packets$/m);
    assert.match(lines, /^passed +api +10\.43\.0\.1 +answers the pods of 3 nodes$/m);
    assert.match(lines, /^passed +dns +10\.43\.0\.10 +answers the pods of 3 nodes$/m);
    assert.match(lines, /^passed +api-service +v1beta1\.metrics\.k8s\.io +available$/m);
    assert.deepEqual(await traces(), before);
  });

  it("fails check, which names the worker, when its port is closed or large packets are lost", async () => {
    await firewall(hosts.shed, "udp dport 8472 drop");
    const [closed] = await failedChecks();
    assert.deepEqual([closed.kind, closed.nodes], ["pods", ["shed"]]);
    assert.match(closed.message, /between shed and other nodes\. Open UDP port 8472/);

    await firewall(hosts.shed, "udp dport 8472 meta length > 1300 drop");
    const [narrow] = await failedChecks();
    assert.deepEqual([narrow.kind, narrow.nodes], ["pods", ["shed"]]);
    assert.match(narrow.message, /full-sized packets are lost/);
    await firewall(hosts.shed);
  });

  it("keeps its data through a backup and an upgrade, and a pod without a controller runs on", async () => {
    const overrides = JSON.stringify({
      spec: { nodeName: home, terminationGracePeriodSeconds: 0 },
    });
    await cluster.kubectl(
      "run",
      "lone",
      "--image=busybox:1.37",
      `--overrides=${overrides}`,
      "--",
      "sleep",
      "9999",
    );
    await cluster.kubectl("wait", "--for=condition=Ready", "--timeout=90s", "pod/lone");
    const { metadata } = await cluster.get("pod", "lone");

    await succeeds(cluster.k3span("backup", join(folderWith(), "visits.tar.gz")));
    await succeeds(cluster.k3span("upgrade", "--to", lab.versions.at(-1), "--yes"));
    const { items } = await cluster.get("nodes");
    assert.deepEqual(
      items.map(({ status }) => status.nodeInfo.kubeletVersion),
      Array(3).fill(lab.versions.at(-1)),
    );
    const lone = await cluster.get("pod", "lone");
    assert.deepEqual([lone.metadata.uid, lone.metadata.labels], [metadata.uid, metadata.labels]);
    assert.equal(lone.status.containerStatuses[0].restartCount, 0);

    const soFar = await eventually(visits);
    assert.equal(soFar[0], firstVisit);
    await eventually(async () => assert.ok((await visits()).length > soFar.length));
  });

  it("is not upgraded to a release that its hosts cannot run", async function () {
    const { code } = await lab.onHost(hosts.main.name, "test -f /sys/fs/cgroup/cgroup.controllers");
    if (code === 0) {
      this.test.title += " (skipped: this machine has cgroup v2)";
      this.skip();
    }
    const runs = await k3sRuns(lab, Object.values(hosts));
    for (const flag of ["--dry-run", "--yes"]) {
      await fails(
        cluster.k3span("upgrade", "--to", lab.nextMinorRelease, flag),
        [/no host was changed/, /node main: [^]*cgroup v1[^]*node barn: [^]*node shed: /],
        { code: 2 },
      );
    }
    for (const host of Object.values(hosts))
      assert.ok((await shell(lab, host, "k3s --version")).includes(lab.versions.at(-1)));
    assert.deepEqual(await k3sRuns(lab, Object.values(hosts)), runs);
  });

  it("does not lose its volume with the node, or with a move to a clone of the node's host", async () => {
    const refusal = [
      new RegExp(`${claim}: has its only copy on node ${home}`),
      /--allow-data-loss/,
    ];
    for (const flag of ["--dry-run", "--yes"])
      await fails(cluster.k3span("remove-node", home, flag), refusal, { code: 2 });

    const keys = await shell(lab, hosts[home], "cd /etc/ssh; tar -c ssh_host_* | base64 -w0");
    await shell(lab, clone, `echo ${keys} | base64 -d | tar -xC /etc/ssh; systemctl restart ssh`);
    await fails(cluster.addNode({ ...worker(home, clone), update: true }), refusal, { code: 2 });

    assert.equal((await cluster.get("node", home)).spec.unschedulable, undefined);
    assert.equal((await visits())[0], firstVisit);
    await fails(cluster.k3span("destroy"), [new RegExp(`including ${claim} on ${home}`)], {
      code: 2,
    });
    const consent = ["--allow-data-loss", "--dry-run", "--json"];
    const { plan } = await jsonOf(cluster.k3span("remove-node", home, ...consent));
    assert.deepEqual(plan.at(-1), {
      node: home,
      action: "uninstall",
      volumes: [claim],
      pods: ["default/lone"],
    });
  });

  it("moves that node to the clone with consent, and cleans the old host", async () => {
    await succeeds(
      cluster.addNode({ ...worker(home, clone), update: true, allowDataLoss: [claim] }),
    );
    await assertClean(lab, hosts[home]);
    const { status } = await cluster.get("node", home);
    assert.equal(status.addresses[0].address, clone.address);
  });

  const reason = existsSync(realManifests)
    ? ""
    : " (skipped: set K3SPAN_TEST_MANIFESTS to the folder that holds it)";
  (reason ? it.skip : it)(
    `takes kube-prometheus, whose silent APIService check names${reason}`,
    async () => {
      const folder = join(realManifests, "kube-prometheus");
      const applied = await succeeds(
        cluster.launch("deployManifests", [folder, "--no-wait", "--json"]),
      );
      const { created, changed } = JSON.parse(applied).objects;
      assert.equal(created.length + changed.length, 131);
      // Its adapter's image cannot be had here.
      const failed = await failedChecks();
      assert.deepEqual(
        failed.map(({ kind, subject }) => [kind, subject]),
        [["api-service", "v1beta1.metrics.k8s.io"]],
      );
    },
  );
});
