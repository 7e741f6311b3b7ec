// The life of one cluster that only the wrapper runs, on the hosts that the last one gave back.
import assert from "node:assert/strict";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, etcdMembers, k3sConfig, k3sRuns, shell } from "./support/hosts.mjs";
import { textOfFolder, watchCommandLines } from "./support/secrets.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const password = `it's "$(a)" \\ ${Math.random().toString(36).slice(2)}`;

describe("a cluster from add-node", () => {
  let lab, cluster, master, first, second, third, fourth, stranger, commandLines;

  const worker = (name, host, more) => ({ name, role: "worker", host: host.address, ...more });
  const hostKeyOf = async (host) =>
    (await shell(lab, host, "cat /etc/ssh/ssh_host_ed25519_key.pub")).trim();

  before(async () => {
    lab = await sharedLab();
    [master, first, second, third, fourth, stranger] = lab.hosts;
    cluster = new TestCluster(lab, "orchard", { ownBackend: false });
    commandLines = watchCommandLines();
  });

  after(async () => {
    commandLines.stop();
    await Promise.all([first, second, third, stranger].map((host) => lab.resetHost(host.name)));
  });

  it("changes nothing in a dry run, locally either", async () => {
    const flags = ["--role", "master", "--host", master.address, "--dry-run"];
    assert.match(await succeeds(cluster.launch("addNode", flags)), /Would found cluster orchard/);

    cluster.configure({ nodes: { main: { role: "master", host: master.address } } });
    const file = readFileSync(cluster.stackFile, "utf8");
    assert.match(
      await succeeds(cluster.k3span("up", "--dir", ".", "--dry-run")),
      /main would be created/,
    );
    assert.equal(readFileSync(cluster.stackFile, "utf8"), file);
    rmSync(cluster.stackFile);
    assert.deepEqual(readdirSync(cluster.dir), []);
    assert.ok(!existsSync(join(cluster.home, ".k3span")));
    await assertClean(lab, master);
  });

  it("names a closed port, and founds the cluster once it is open", async () => {
    const login = ["--ssh-user", lab.user, "--ssh-key", lab.keyPath, "--ssh-port", "2222"];
    const add = () =>
      cluster.launch("addNode", [
        "--name",
        "main",
        "--role",
        "master",
        "--host",
        master.name,
        ...login,
      ]);
    await fails(add(), [/node main: cannot reach SSH at host1 port 2222: connection refused/], {
      code: 1,
    });

    await shell(
      lab,
      master,
      "printf 'Port 22\\nPort 2222\\n' >/etc/ssh/sshd_config.d/ports.conf; systemctl restart ssh",
    );
    assert.match(await succeeds(add()), /main is Ready in cluster orchard[^]*Next steps/);
    await cluster.fetchKubeconfig();
    assert.deepEqual(await cluster.readiness(), { main: true });
    assert.equal((await k3sConfig(lab, master))["cluster-init"], undefined);
    assert.equal(statSync(join(cluster.home, ".k3span/passphrase")).mode & 0o777, 0o600);
    assert.match(await succeeds(add()), /in cluster orchard already/);
  });

  it("names a wrong key, and adds the worker once the key is allowed", async () => {
    const runs = await k3sRuns(lab, [master]);
    const keyPath = join(folderWith(), "other key");
    await succeeds(
      cluster.run(["ssh-keygen", "-q", "-t", "ecdsa", "-N", "secret words", "-f", keyPath]),
    );
    const node = worker("first", first, {
      ssh: { user: "root", keyPath, passphrase: "secret words" },
    });
    await fails(cluster.addNode(node), [/node first: SSH refused the login/], { code: 1 });

    await shell(
      lab,
      first,
      `mkdir -p /root/.ssh; echo '${readFileSync(`${keyPath}.pub`)}' >/root/.ssh/authorized_keys`,
    );
    await succeeds(cluster.addNode(node));
    rmSync(keyPath);
    assert.deepEqual(await cluster.readiness(), { main: true, first: true });
    assert.deepEqual(await k3sRuns(lab, [master]), runs);
  });

  it("lists everything that keeps a host from running k3s, and leaves it unchanged", async () => {
    await lab.setWireGuard(stranger.name, false);
    await shell(
      lab,
      stranger,
      `fake() { printf '#!/bin/sh\\n%s\\n' "$2" >/usr/local/bin/$1; chmod +x /usr/local/bin/$1; }
      fake uname 'if [ "$1" = -m ]; then echo armv6l; else /usr/bin/uname "$@"; fi'
      fake df 'echo /dev/full 900 800 100 89% /'
      fake date 'if [ "$*" = +%s ]; then /usr/bin/date -d -1hour +%s; else /usr/bin/date "$@"; fi'
      mkdir -p /boot/firmware; touch /boot/firmware/cmdline.txt
      mount --bind /dev/null /proc/cgroups; mount --bind /dev/null /sys/fs/cgroup/cgroup.controllers 2>/dev/null
      ip route add prohibit ${master.address}`,
    );
    await fails(cluster.addNode(worker("odd", stranger)), [
      /node odd: the host is not ready for k3s/,
      /not built for armv6l/,
      /'cgroup_memory=1 cgroup_enable=memory' to the line in \/boot\/firmware\/cmdline.txt/,
      /no WireGuard/,
      /has 100 MiB free/,
      /clock is off by -3\d{3} s/,
      /no route to the server/,
    ]);
    await assertClean(lab, stranger);
    await lab.resetHost(stranger.name);
  });

  it("leaves another cluster's k3s alone, and a host that is a node already", async () => {
    await shell(lab, stranger, "curl -sfL https://get.k3s.io | INSTALL_K3S_SKIP_START=true sh -");
    await fails(cluster.addNode(worker("odd", stranger)), [
      /node odd: the host has k3s of another cluster/,
    ]);
    await fails(cluster.addNode({ ...worker("odd", first), host: first.name }), [
      /already this cluster's node first/,
    ]);

    await succeeds(cluster.launch("removeNode", ["odd", "--yes"]));
    await shell(lab, stranger, "test -x /usr/local/bin/k3s && test ! -e /etc/rancher/k3s/k3span");
    assert.deepEqual(await cluster.readiness(), { main: true, first: true });
  });

  it("names a wrong token without showing it, and joins with the right one", async () => {
    const token = "not-the-cluster-token";
    const wrong = await fails(cluster.addNode(worker("second", second, { config: { token } })), [
      /node second: k3s did not start: the token was refused/,
      /The end of its journal/,
    ]);
    assert.ok(!(wrong.stdout + wrong.stderr).includes(token));
    await fails(
      cluster.addNode(worker("second", second, { k3s: { token } })),
      [/second.*k3s\.token/],
      { code: 2 },
    );
    await succeeds(cluster.addNode(worker("second", second)));
    assert.equal((await cluster.readiness()).second, true);
  });

  it("trusts known_hosts over first contact", async () => {
    const knownHosts = join(cluster.home, ".ssh/known_hosts");
    mkdirSync(join(cluster.home, ".ssh"));
    writeFileSync(knownHosts, `${third.address} ${await hostKeyOf(first)}\n`);
    await fails(cluster.addNode(worker("third", third)), [
      /node third: the host's SSH key is not the pinned one/,
    ]);
    await assertClean(lab, third);
    writeFileSync(knownHosts, `${third.address} ${await hostKeyOf(third)}\n`);
  });

  it("logs in by password with a sudo that asks, and by agent, from two callers at once", async () => {
    await shell(
      lab,
      third,
      `useradd -m -s /bin/sh pat; echo 'pat ALL=(ALL) ALL' >/etc/sudoers.d/pat; echo 'echo Welcome' >/home/pat/.profile
      mv /usr/bin/curl /usr/bin/curl.away
      chpasswd <<'END'\npat:${password}\nEND`,
    );
    const ssh = { user: "pat", keyPath: undefined, password };
    const wrongSudo = worker("third", third, { ssh: { ...ssh, sudoPassword: "guess" } });
    await fails(cluster.addNode(wrongSudo), [/node third: sudo refused/]);

    const env = { SSH_AUTH_SOCK: join(folderWith(), "agent") };
    const agent = lab.spawn(["ssh-agent", "-D", "-a", env.SSH_AUTH_SOCK]);
    await once(agent.stdout, "data");
    await succeeds(cluster.run(["ssh-add", lab.keyPath], { env }));
    cluster.env = { ...cluster.env, ...env };
    await Promise.all([
      succeeds(cluster.addNode(worker("third", third, { ssh }))),
      succeeds(cluster.addNode(worker("fourth", fourth, { ssh: { keyPath: undefined } }))),
    ]);
    assert.deepEqual(await cluster.readiness(), {
      main: true,
      first: true,
      second: true,
      third: true,
      fourth: true,
    });
  });

  it("refuses a host whose key has changed, and finishes once it is back", async () => {
    const keys = "/etc/ssh/ssh_host_ed25519_key";
    await shell(
      lab,
      fourth,
      `mv ${keys} ${keys}.old; yes | ssh-keygen -q -t ed25519 -N '' -f ${keys}; systemctl restart ssh`,
    );
    // A name may be typed as cluster-builder's form allows it.
    const remove = () => cluster.launch("removeNode", ["Fourth", "third", "--yes"]);
    await fails(remove(), [/node fourth: the host's SSH key is not the pinned one/], { code: 1 });
    await k3sRuns(lab, [fourth]);

    await shell(lab, fourth, `mv ${keys}.old ${keys}; rm ${keys}.pub; systemctl restart ssh`);
    await succeeds(remove());
    assert.deepEqual(Object.keys(await cluster.readiness()), ["first", "main", "second"]);
    await Promise.all([third, fourth].map((host) => assertClean(lab, host)));
    assert.match(await succeeds(remove()), /removed already/);
    await fails(cluster.launch("removeNode", ["secnod", "--yes"]), [/Did you mean "second"/], {
      code: 2,
    });
  });

  it("deploys a set, previews a change to it, and prunes it", async () => {
    const folder = join(folderWith(), "hello");
    cpSync(join(checkout, "examples/hello"), folder, { recursive: true });
    const deploy = async (...flags) =>
      (await jsonOf(cluster.launch("deployManifests", [folder, "--json", ...flags]))).objects;
    appendFileSync(
      join(folder, "namespace.yaml"),
      "---\n{ apiVersion: v1, kind: ConfigMap, metadata: { name: extra } }\n",
    );
    assert.equal((await deploy()).created.length, 5);
    assert.equal((await cluster.get("deployment", "hello", "-n", "hello")).status.readyReplicas, 1);

    cpSync(join(checkout, "examples/hello"), folder, { recursive: true });
    const pruned = [[], [], ["ConfigMap/extra"]];
    const changes = ({ created, changed, deleted }) => [created, changed, deleted];
    assert.deepEqual(changes(await deploy("--dry-run")), pruned);
    await cluster.get("configmap", "extra");
    assert.deepEqual(changes(await deploy()), pruned);
    assert.equal(await cluster.kubectl("get", "configmap", "extra", "--ignore-not-found"), "");
  });

  it("moves the master to etcd, with its data, for the first ha node", async () => {
    const runs = await k3sRuns(lab, [first, second]);
    await succeeds(cluster.addNode({ name: "peer", role: "ha", host: fourth.address }));
    assert.deepEqual(await etcdMembers(lab, master), ["main", "peer"]);
    await cluster.get("deployment", "hello", "-n", "hello");

    await succeeds(cluster.launch("removeNode", ["peer", "--yes"]));
    assert.deepEqual(await etcdMembers(lab, master), ["main"]);
    assert.deepEqual(await k3sRuns(lab, [first, second]), runs);
  });

  it("opens the same state to plain pulumi, which changes nothing", async () => {
    const { dir, env } = await cluster.json("env");
    await succeeds(
      cluster.run(["pulumi", "up", "--yes", "--expect-no-changes"], { cwd: dir, env }),
    );
  });

  it("hands a node to a stack file, and puts its config back when k3s rejects a new one", async () => {
    const node = {
      role: "worker",
      host: second.address,
      ssh: { user: lab.user, keyPath: lab.keyPath },
    };
    const [before, runs] = [await k3sConfig(lab, second), await k3sRuns(lab, [master, first])];
    cluster.configure({ nodes: { second: { ...node, config: { "no-such-flag": 1 } } } });
    const up = () => cluster.k3span("up", "--dir", ".", "--yes");
    await fails(up(), [
      /node second: k3s did not start: it keeps exiting/,
      /flag provided but not defined/,
    ]);
    assert.deepEqual(await k3sConfig(lab, second), before);
    await eventually(() => shell(lab, second, "systemctl is-active k3s-agent"));

    cluster.configure({
      nodes: { second: { ...node, config: { "kubelet-arg": ["max-pods=33"] } } },
    });
    assert.match(await succeeds(up()), /Nodes: 0 created, 1 changed, 0 deleted/);
    await eventually(async () =>
      assert.equal((await cluster.get("node", "second")).status.capacity.pods, "33"),
    );
    assert.deepEqual(await k3sRuns(lab, [master, first]), runs);
    rmSync(cluster.stackFile);
  });

  it("destroys it all, only when told to, and has shown no password", async () => {
    await fails(cluster.launch("destroy", []), [/Add --yes/], { code: 2 });
    const stored = textOfFolder(cluster.stateDir);
    const result = await jsonOf(cluster.launch("destroy", ["--yes", "--json"]));
    assert.deepEqual(
      [result.removed, result.manifestSets],
      [["first", "main", "second"], ["hello"]],
    );
    await Promise.all([master, first, second, third, fourth].map((host) => assertClean(lab, host)));
    await fails(cluster.k3span("kubeconfig"), [/no cluster named orchard/], { code: 2 });

    const secret = password.split(" ").pop();
    for (const text of [cluster.transcript, stored, commandLines.text()])
      assert.ok(!text.includes(secret));
  });
});
