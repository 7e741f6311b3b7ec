// The life of one cluster that plain `pulumi` runs. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { cpSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, etcdMembers, k3sConfig, k3sRuns, shell } from "./support/hosts.mjs";
import { searchAs, textOfFolder, watchCommandLines } from "./support/secrets.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { dataIn, keepDataOn } from "./support/volumes.mjs";

const marker = `marker${Math.random().toString(36).slice(2)}token`;

describe("a cluster from a stack file", () => {
  let lab, cluster, hosts, nodes, commandLines;

  const helloPage = () =>
    cluster.kubectl("get", "--raw", "/api/v1/namespaces/hello/services/hello:80/proxy/");
  const helloNode = async () => {
    const { items } = await cluster.get("pods", "-n", "hello");
    assert.equal(items.length, 1);
    return items[0].spec.nodeName;
  };
  const changeNodes = (change) => {
    nodes = { ...nodes, ...change };
    cluster.configure({ nodes });
  };

  before(async () => {
    lab = await sharedLab();
    const [main, peer1, peer2, barn, shed, added] = lab.hosts;
    hosts = { main, peer1, peer2, barn, shed, added };
    commandLines = watchCommandLines();
    cluster = new TestCluster(lab, "farm", { ownBackend: true });
    await cluster.initProject();
  });

  after(() => commandLines.stop());

  it("says what to do with the example file, and reports bad config at once", async () => {
    const ownFile = readFileSync(cluster.stackFile);
    cpSync(join(checkout, "Pulumi.dev.yaml"), cluster.stackFile);
    await fails(cluster.pulumi("preview"), [/lists no nodes yet/], { seconds: 20 });

    writeFileSync(cluster.stackFile, ownFile);
    cluster.configure({
      nodes: { a: { role: "master", host: "a", lables: {} }, b: { role: "master", host: "a" } },
    });
    const problems = [
      /nodes\.a\.lables: .*"labels"/,
      /nodes\.b\.role: a is the master/,
      /nodes\.b\.host/,
    ];
    await fails(cluster.up(), problems, { seconds: 20 });
  });

  it("brings up three servers and two workers with their manifests", async () => {
    cpSync(join(checkout, "examples/hello"), join(cluster.dir, "apps"), { recursive: true });
    const taints = ["servers=only:NoSchedule"];
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      k3s: { config: { disable: ["traefik"], "kubelet-arg": ["max-pods=200"] } },
      manifests: [{ path: "./apps" }],
    });
    changeNodes({
      main: { role: "master", host: hosts.main.address, taints },
      peer1: { role: "ha", host: hosts.peer1.address, taints },
      peer2: { role: "ha", host: hosts.peer2.address, taints },
      barn: { role: "worker", host: hosts.barn.address, labels: { site: "barn", old: "yes" } },
      shed: { role: "worker", host: hosts.shed.name, taints: ["damp:PreferNoSchedule"] },
    });
    const setToken = ["pulumi", "config", "set", "--secret", "--path", "k3span:k3s.token"];
    await succeeds(cluster.run(setToken, { input: marker }));

    assert.match(await succeeds(cluster.pulumi("preview")), /Deployment\.apps\/hello\/hello/);
    await assertClean(lab, hosts.main);
    await succeeds(cluster.up());

    const kubeconfig = await cluster.fetchKubeconfig();
    assert.equal(kubeconfig["current-context"], "farm");
    assert.equal(kubeconfig.clusters[0].cluster.server, `https://${hosts.main.address}:6443`);
    assert.deepEqual(await cluster.readiness(), {
      main: true,
      peer1: true,
      peer2: true,
      barn: true,
      shed: true,
    });
    assert.deepEqual(await etcdMembers(lab, hosts.main), ["main", "peer1", "peer2"]);
    assert.equal(await eventually(helloPage), "Hello from k3span\n");
  });

  it("gives each node its own config and the same version", async () => {
    const [master, worker] = await Promise.all(
      [hosts.main, hosts.shed].map((host) => k3sConfig(lab, host)),
    );
    assert.equal(master.token, marker);
    assert.equal(master["flannel-backend"], "wireguard-native");
    assert.deepEqual(master.disable, ["traefik"]);
    assert.equal(worker["node-external-ip"], hosts.shed.address);
    assert.deepEqual(worker["kubelet-arg"], ["max-pods=200"]);
    assert.equal(worker.disable, undefined);
    assert.ok(worker.token.endsWith(`::node:${master["agent-token"]}`));

    const outputs = await jsonOf(cluster.pulumi("stack", "output", "--json"));
    assert.equal(outputs.masterIp, hosts.main.address);
    assert.equal(outputs.nodes.shed.privateAddress, hosts.shed.address);
    assert.deepEqual(
      [outputs.kubeconfig, outputs.k3sToken, outputs.record],
      Array(3).fill("[secret]"),
    );
    const versions = (await cluster.get("nodes")).items.map(
      (node) => node.status.nodeInfo.kubeletVersion,
    );
    assert.deepEqual(versions, Array(5).fill(outputs.k3sVersion));
  });

  it("changes nothing the second time, although the channel has moved", async () => {
    await lab.setChannel("stable", lab.versions[0]);
    await succeeds(cluster.pulumi("up", "--yes", "--expect-no-changes"));
  });

  it("takes a node from addNode.js without restarting another, and keeps it", async () => {
    const others = lab.hosts.slice(0, 5);
    const [runs, file] = [await k3sRuns(lab, others), readFileSync(cluster.stackFile, "utf8")];
    const flags = ["--name", "added", "--role", "worker", "--host", hosts.added.address, "--json"];
    const result = await jsonOf(cluster.launch("addNode", flags));

    assert.deepEqual(Object.keys(result.nodes).sort(), Object.keys(hosts).sort());
    assert.equal((await cluster.readiness()).added, true);
    assert.equal(
      (await cluster.get("node", "added")).status.nodeInfo.kubeletVersion,
      result.k3sVersion,
    );
    assert.equal(readFileSync(cluster.stackFile, "utf8"), file);
    await succeeds(cluster.pulumi("up", "--yes", "--expect-no-changes"));
    assert.deepEqual(await k3sRuns(lab, others), runs);
    await lab.setChannel("stable", result.k3sVersion);
  });

  it("removes no node when the stack's file is missing", async () => {
    renameSync(cluster.stackFile, `${cluster.stackFile}.away`);
    const output = await succeeds(cluster.pulumi("preview", "--expect-no-changes"));
    renameSync(`${cluster.stackFile}.away`, cluster.stackFile);
    assert.match(output, /its last version stays in force/);
  });

  it("sets, changes and removes labels and taints without a restart", async () => {
    const runs = await k3sRuns(lab, lab.hosts);
    await cluster.kubectl("label", "node", "barn", "theirs=kept");
    changeNodes({
      barn: { ...nodes.barn, labels: { site: "field", "node-role.kubernetes.io/edge": "" } },
      shed: { ...nodes.shed, taints: ["dry=very:PreferNoSchedule"] },
    });
    await succeeds(cluster.up());

    const { labels } = (await cluster.get("node", "barn")).metadata;
    const seen = ["site", "old", "theirs", "node-role.kubernetes.io/edge"].map(
      (key) => labels[key],
    );
    assert.deepEqual(seen, ["field", undefined, "kept", ""]);
    const { taints } = (await cluster.get("node", "shed")).spec;
    assert.deepEqual(taints, [{ key: "dry", value: "very", effect: "PreferNoSchedule" }]);
    assert.deepEqual(await k3sRuns(lab, lab.hosts), runs);
  });

  it("refuses a rename and a change of role in the preview", async () => {
    cluster.configure({
      nodes: { ...nodes, barn: undefined, stable: nodes.barn, shed: { ...nodes.shed, role: "ha" } },
    });
    await fails(cluster.pulumi("preview"), [
      /still runs node barn/,
      /nodes\.shed: cannot turn from worker/,
    ]);
    await fails(cluster.k3span("remove-node", "barn", "--yes"), [/Delete the entry "barn:"/], {
      code: 2,
    });
    changeNodes({});
  });

  it("prunes what leaves a folder, and never what was there before", async () => {
    await cluster.kubectl("create", "configmap", "theirs", "--from-literal", "a=1");
    const objects = [
      { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "theirs" }, data: { a: "2" } },
      {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "ours" },
        stringData: { token: marker },
      },
      {
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name: "kube-system", labels: { seen: "yes" } },
      },
    ];
    const file = join(cluster.dir, "apps/more.json");
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }));
    await succeeds(cluster.up());
    assert.equal((await cluster.get("configmap", "theirs")).data.a, "2");
    assert.equal(atob((await cluster.get("secret", "ours")).data.token), marker);

    rmSync(file);
    await succeeds(cluster.up());
    assert.deepEqual((await cluster.get("secrets")).items, []);
    assert.equal((await cluster.get("configmap", "theirs")).metadata.deletionTimestamp, undefined);
    assert.equal((await cluster.get("namespace", "kube-system")).status.phase, "Active");
  });

  it("keeps a worker whose line is deleted while a volume lives on it", async () => {
    const claim = await keepDataOn(cluster, "barn", "rows");
    cluster.configure({ nodes: { ...nodes, barn: undefined } });
    for (const attempt of [() => cluster.pulumi("preview"), () => cluster.up()])
      await fails(attempt(), [new RegExp(`${claim}: has its only copy on node barn`)]);
    assert.equal((await cluster.get("node", "barn")).spec.unschedulable, undefined);
    assert.equal(await dataIn(cluster, "rows"), "precious\n");
    await cluster.kubectl("delete", "pod,pvc", "rows");
    changeNodes({});
  });

  it("keeps a node that cannot be drained, and then moves its pod elsewhere", async () => {
    // Only the file's workers may hold the pod, as only they leave by `pulumi up`.
    await cluster.kubectl("drain", "added", "--ignore-daemonsets");
    const leaving = await eventually(helloNode);
    await cluster.kubectl("uncordon", "added");
    await cluster.kubectl(
      "create",
      "pdb",
      "hello",
      "-n",
      "hello",
      "--selector=app=hello",
      "--min-available=1",
    );
    cluster.configure({ timeouts: { drain: 5 } });
    changeNodes({ [leaving]: undefined });
    await fails(cluster.up(), [new RegExp(`node ${leaving}: could not be drained`), /hello-/]);
    assert.equal((await cluster.get("node", leaving)).spec.unschedulable, undefined);
    await k3sRuns(lab, [hosts[leaving]]);

    await cluster.kubectl("delete", "pdb", "hello", "-n", "hello");
    cluster.configure({ timeouts: undefined });
    await succeeds(cluster.up());
    assert.equal((await cluster.readiness())[leaving], undefined);
    await assertClean(lab, hosts[leaving]);
    assert.notEqual(await helloNode(), leaving);
    assert.equal(await eventually(helloPage), "Hello from k3span\n");
  });

  it("has shown its token nowhere", async () => {
    assert.ok(!cluster.transcript.includes(marker), "in output");
    assert.match(commandLines.text(), /k3span.install/);
    assert.ok(!commandLines.text().includes(marker), "on a command line");
    const stored = textOfFolder(cluster.stateDir) + readFileSync(cluster.stackFile);
    assert.match(stored, /k3s-main\/service/);
    for (const secret of [marker, btoa(marker), "PRIVATE KEY", "client-key-data"]) {
      assert.ok(!stored.includes(secret), `${secret} in plain state`);
    }
    assert.match(await shell(lab, hosts.main, searchAs("root", marker)), /config\.yaml/);
    for (const host of [hosts.main, hosts.peer1]) {
      assert.equal(await shell(lab, host, searchAs(lab.user, marker)), "");
    }
    assert.equal(await shell(lab, hosts.added, searchAs("root", marker)), "");
  });

  it("goes from three servers to one, and the API works on", async () => {
    const runs = await k3sRuns(lab, [hosts.main, hosts.added]);
    await lab.setRejoinAfterRemoval(hosts.peer1.name, true);
    changeNodes({ peer1: undefined, peer2: undefined });
    await succeeds(cluster.up());

    assert.deepEqual(await etcdMembers(lab, hosts.main), ["main"]);
    await cluster.kubectl("create", "configmap", "written-afterwards");
    assert.equal(Object.keys(await cluster.readiness()).length, 3);
    await Promise.all([hosts.peer1, hosts.peer2].map((host) => assertClean(lab, host)));
    assert.deepEqual(await k3sRuns(lab, [hosts.main, hosts.added]), runs);
  });

  it("takes a set of manifests beside the file's", async () => {
    const folder = folderWith({
      "a.yaml": "{ apiVersion: v1, kind: Secret, metadata: { name: a } }",
    });
    await succeeds(cluster.launch("deployManifests", [folder, "--name", "extra"]));
    await cluster.get("secret", "a");
  });

  it("leaves every host clean after pulumi destroy", async () => {
    await succeeds(cluster.pulumi("destroy", "--yes", "--skip-preview"));
    await Promise.all(lab.hosts.map((host) => assertClean(lab, host)));
  });

  it("drops the manifest sets of a cluster that is gone", async () => {
    await succeeds(cluster.launch("destroy", ["--yes"]));
    const stacks = await jsonOf(cluster.run(["pulumi", "stack", "ls", "--json"]));
    assert.deepEqual(
      stacks.map(({ name }) => name),
      ["farm"],
    );
  });
});
