// Years in the life of three servers and two workers. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { dropConnections } from "./support/faults.mjs";
import { assertClean, etcdMembers, k3sConfig, k3sRuns, outages, shell } from "./support/hosts.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const example = (name) => readFileSync(join(checkout, "examples/hello", name), "utf8");
const app = {
  "namespace.yaml": example("namespace.yaml"),
  "hello.yaml": example("hello.yaml").replace("replicas: 1", "replicas: 2"),
  "budget.yaml": `{ apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: { name: hello, namespace: hello },
    spec: { minAvailable: 1, selector: { matchLabels: { app: hello } } } }`,
};

describeSlow("day two", () => {
  let lab, cluster, nodes, servers, main, peer1, peer2, barn, shed, spare;

  const changeNodes = (change) => cluster.configure({ nodes: (nodes = { ...nodes, ...change }) });
  const k3span = (...args) => cluster.k3span(...args, "--yes");
  const allReady = async (...names) =>
    assert.deepEqual(
      await cluster.readiness(),
      Object.fromEntries(names.map((name) => [name, true])),
    );
  const everyoneReady = () => allReady("main", "peer1", "peer2", "barn", "shed");

  const assertInTurn = async (hosts) => {
    const times = (await outages(lab, hosts)).flat();
    assert.ok(times[0] > 0);
    assert.deepEqual(
      times,
      times.toSorted((a, b) => a - b),
    );
  };

  async function withoutOutage(work) {
    const script = join(checkout, "tests/e2e/support/poller.mjs");
    const poller = lab.spawn([
      "node",
      script,
      cluster.kubeconfig,
      ...servers.map(({ address }) => address),
    ]);
    await work().finally(() => poller.stdin.end());
    const { rounds, ...outage } = await json(poller.stdout);
    assert.ok(rounds > 10);
    assert.deepEqual(outage, { withoutApi: 0, withoutPod: 0 });
  }

  before(async () => {
    lab = await sharedLab();
    [main, peer1, peer2, barn, shed, spare] = lab.hosts;
    servers = [main, peer1, peer2];
    await lab.setChannel("stable", lab.versions[1]);
    cluster = new TestCluster(lab, "years", { ownBackend: true });
    await cluster.initProject();
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      manifests: [{ path: folderWith(app) }],
    });
    const on = (role, { address }) => ({ role, host: address });
    changeNodes({
      main: on("master", main),
      peer1: on("ha", peer1),
      peer2: on("ha", peer2),
      barn: on("worker", barn),
      shed: on("worker", shed),
    });
    await succeeds(cluster.up());
    await cluster.fetchKubeconfig();
  });

  after(async () => {
    await lab.setChannel("stable", lab.versions.at(-1));
    await Promise.all(lab.hosts.map(({ name }) => lab.resetHost(name)));
  });

  it("rolls a config change through servers and then workers, with no outage", async () => {
    cluster.configure({ k3s: { config: { "kubelet-arg": ["max-pods=50"] } } });
    await withoutOutage(() => succeeds(cluster.up()));
    await assertInTurn([...servers, barn, shed]);
  });

  it("upgrades when told to, draining each node, and resumes after a kill, with no outage", async () => {
    const [older, , newer] = lab.versions;
    await fails(k3span("upgrade", "--to", older), [/cannot be downgraded/], { code: 2 });
    await lab.setChannel("stable", newer);
    const podsBefore = await cluster.kubectl("get", "pods", "-n", "hello", "-o", "name");
    await withoutOutage(async () => {
      const step = /peer1: restart, \d of \d…/;
      await interrupt(cluster, ["upgrade", "--yes"], step, "kill -9 of the engine too");
      assert.equal((await cluster.get("node", "peer1")).spec.unschedulable, true);
      const upgraded = await k3sRuns(lab, [main]);
      await succeeds(k3span("upgrade"));
      assert.deepEqual(await k3sRuns(lab, [main]), upgraded);
    });

    await assertInTurn([...servers, barn, shed]);
    for (const { spec, status } of (await cluster.get("nodes")).items) {
      assert.deepEqual([status.nodeInfo.kubeletVersion, spec.unschedulable], [newer, undefined]);
    }
    for (const { metadata } of (await cluster.get("pods", "-n", "hello")).items)
      assert.ok(!podsBefore.includes(metadata.name));
    assert.match(
      await shell(lab, main, `tar -tzf /var/lib/rancher/k3s/server/before-${newer}.tar.gz`),
      /snapshot/,
    );
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("stops a roll at its first failure, and refuses settings that servers must share", async () => {
    const runs = await k3sRuns(lab, [...servers, shed]);
    changeNodes({
      barn: { ...nodes.barn, config: { "no-such-flag": 1 } },
      shed: { ...nodes.shed, config: { debug: true } },
    });
    await fails(cluster.up(), [/node barn: k3s did not start.*previous config is back/], {
      seconds: 120,
    });
    assert.deepEqual(await k3sRuns(lab, [...servers, shed]), runs);

    changeNodes({
      barn: { ...nodes.barn, config: undefined },
      shed: { ...nodes.shed, config: undefined },
    });
    cluster.configure({ reach: "private" });
    await fails(cluster.pulumi("preview"), [/reach: must match among servers/]);
    cluster.configure({ reach: undefined });
  });

  it("gives a node its previous config back although the connection has dropped", async () => {
    changeNodes({ barn: { ...nodes.barn, config: { "no-such-flag": 1 } } });
    const written = "grep -q no-such-flag /etc/rancher/k3s/config.yaml";
    await Promise.all([
      dropConnections(lab, barn, written),
      fails(cluster.k3span("up", "--yes"), [/node barn: the SSH connection dropped/], {
        seconds: 180,
      }),
    ]);
    await eventually(() => shell(lab, barn, `! ${written} && systemctl is-active k3s-agent`));
    const { stderr } = await cluster.k3span("rotate-certs", "--dry-run");
    assert.match(stderr, /also finishes the change that the last "up" left unfinished/);

    changeNodes({ barn: { ...nodes.barn, config: undefined } });
    const runs = await k3sRuns(lab, [...servers, barn, shed]);
    await succeeds(cluster.up());
    assert.deepEqual(await k3sRuns(lab, [...servers, barn, shed]), runs);
  });

  it("repairs a stopped service, an edited config and a wiped master, whose data is still there", async () => {
    await cluster.kubectl("create", "configmap", "before-the-wipe");
    const runs = await k3sRuns(lab, [peer1, peer2]);
    await shell(lab, barn, "systemctl stop k3s-agent");
    await shell(lab, shed, "echo 'debug: true' >>/etc/rancher/k3s/config.yaml");
    await lab.resetHost(main.name);
    await fails(k3span("repair", "main"), [
      /node main: the host's SSH key is not the pinned one/,
      /--trust-new-keys/,
    ]);

    await succeeds(k3span("repair", "--trust-new-keys"));
    await cluster.get("configmap", "before-the-wipe");
    await eventually(everyoneReady);
    assert.deepEqual(await etcdMembers(lab, main), ["main", "peer1", "peer2"]);
    assert.equal((await k3sConfig(lab, shed)).debug, undefined);
    assert.deepEqual(await k3sRuns(lab, [peer1, peer2]), runs);
    // The manifests' provider has yet to learn the new master's kubeconfig.
    assert.doesNotMatch(await succeeds(cluster.up()), /command:remote:Command: \(update\)/);
  });

  it("refuses the old tokens after a rotation", async () => {
    const tokens = async () => {
      const config = await k3sConfig(lab, peer1);
      return [`server:${config.token.split(":").pop()}`, `node:${config["agent-token"]}`];
    };
    const statusOf = (login, { address }) =>
      shell(
        lab,
        spare,
        `printf 'user = "%s"' '${login}' | curl -sk -K- -o /dev/null -w '%{http_code}' https://${address}:6443/v1-k3s/readyz`,
      );
    const old = await tokens();
    await succeeds(k3span("rotate-token"));
    for (const server of servers) {
      for (const login of old) assert.equal(await statusOf(login, server), "401");
      for (const login of await tokens()) assert.notEqual(await statusOf(login, server), "401");
    }
    await eventually(everyoneReady);
  });

  it("brings back a backup's objects after every server is wiped", async () => {
    const file = join(folderWith(), "backup.tar.gz");
    await cluster.kubectl("create", "configmap", "in-the-backup");
    await cluster.kubectl("label", "node", "peer1", "barn", "rack=one");
    await cluster.kubectl("cordon", "peer1");
    await succeeds(cluster.k3span("backup", file));
    assert.equal(statSync(file).mode & 0o777, 0o600);
    await cluster.kubectl("create", "configmap", "too-late");
    await Promise.all(servers.map(({ name }) => lab.resetHost(name)));
    await fails(
      k3span("repair", "main", "--trust-new-keys"),
      [/cannot tell whether the cluster lives/],
      { seconds: 120 },
    );

    await succeeds(k3span("restore", file, "--trust-new-keys"));
    await cluster.fetchKubeconfig();
    await cluster.get("configmap", "in-the-backup");
    assert.equal(await cluster.kubectl("get", "configmap", "too-late", "--ignore-not-found"), "");
    await everyoneReady();
    assert.deepEqual(await etcdMembers(lab, main), ["main", "peer1", "peer2"]);
    const { items } = await cluster.get("nodes", "--selector", "rack=one");
    assert.deepEqual(
      items.map(({ metadata, spec }) => `${metadata.name} ${spec.unschedulable}`),
      ["barn undefined", "peer1 true"],
    );
    await cluster.kubectl("uncordon", "peer1");
  });

  it("moves a worker to another host, and leaves the old one clean", async () => {
    changeNodes({ shed: { ...nodes.shed, host: spare.address } });
    await succeeds(cluster.up());
    await assertClean(lab, shed);
    await everyoneReady();
    const { addresses } = (await cluster.get("node", "shed")).status;
    assert.equal(addresses.find(({ type }) => type === "InternalIP").address, spare.address);
  });

  it("adds a node while the master is down, and refuses to restart another server", async () => {
    await lab.stopHost(main.name);
    await succeeds(cluster.addNode({ name: "added", role: "worker", host: shed.address }));
    const runs = await k3sRuns(lab, [peer2]);
    await fails(k3span("rotate-certs"), [/node main: [^]*nothing was changed/], { code: 2 });
    await fails(k3span("repair", "peer2"), [/node peer2: .*etcd would lose its quorum.* main/], {
      seconds: 180,
    });
    assert.deepEqual(await k3sRuns(lab, [peer2]), runs);
  });

  it("removes the dead master by force: a survivor takes over, and no workload is recreated", async () => {
    const uid = (server) =>
      cluster.kubectl(
        "--server",
        `https://${server.address}:6443`,
        "get",
        "deployment",
        "hello",
        "-n",
        "hello",
        "-o",
        "jsonpath={.metadata.uid}",
      );
    // The update also finishes the repair of peer2, which the dead master had held up.
    const [before, runs] = [await uid(peer1), await k3sRuns(lab, [peer1, barn])];
    changeNodes({ main: undefined });
    const result = await jsonOf(k3span("up", "--force", "--json"));
    assert.deepEqual(result.notCleaned, [{ node: "main", host: main.address }]);

    const { clusters } = await cluster.fetchKubeconfig();
    assert.equal(clusters[0].cluster.server, `https://${peer1.address}:6443`);
    await allReady("peer1", "peer2", "barn", "shed", "added");
    assert.deepEqual(await etcdMembers(lab, peer1), ["peer1", "peer2"]);
    assert.equal((await k3sConfig(lab, barn)).server, `https://${peer1.address}:6443`);
    assert.deepEqual([await uid(peer1), await k3sRuns(lab, [peer1, barn])], [before, runs]);
    await succeeds(cluster.up("--expect-no-changes"));
    assert.match(cluster.transcript, /2 servers .* Use an odd number/);
  });

  it("recovers from a lost quorum on the one server that is left", async () => {
    await cluster.kubectl("create", "configmap", "latest");
    await lab.stopHost(peer2.name);
    await succeeds(k3span("restore", "--without", "peer2"));
    await cluster.get("configmap", "latest");
    assert.deepEqual(await etcdMembers(lab, peer1), ["peer1"]);
    await allReady("peer1", "barn", "shed", "added");
  });

  it("renews the stored kubeconfig with the certificates", async () => {
    const certificate = async () =>
      (await cluster.fetchKubeconfig()).users[0].user["client-certificate-data"];
    const old = await certificate();
    await succeeds(k3span("rotate-certs"));
    assert.notEqual(await certificate(), old);
    await eventually(() => allReady("peer1", "barn", "shed", "added"));
  });

  it("destroys by force when a host is gone for good, and lists it", async () => {
    await lab.stopHost(barn.name);
    const result = await jsonOf(k3span("destroy", "--force", "--json"));
    assert.deepEqual(result.notCleaned, [{ node: "barn", host: barn.address }]);
    await Promise.all([peer1, shed, spare].map((host) => assertClean(lab, host)));
  });
});
