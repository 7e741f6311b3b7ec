// The weekly work on a cluster's hosts: files, packages, maintenance, patches and SSH keys.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, etcdMembers, k3sRuns, shell } from "./support/hosts.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { installedVersion, offerPackage } from "./support/packages.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const example = (name) =>
  parse(readFileSync(join(checkout, `examples/stacks/${name}.yaml`), "utf8")).config;
const [audit, longhorn] = ["audit", "longhorn"].map(example);

describeSlow("a cluster's hosts", function () {
  this.bail(true);
  let lab, cluster, hosts, main, barn, nodes;
  const names = ["main", "peer1", "peer2", "barn"];
  const secret = "s3cret $(reboot) 'é'\r\n";
  const oddPath = "/opt/a folder/it's $HOME ";
  const shared = [...audit["k3span:files"], ...longhorn["k3span:files"]];
  const isCordoned = async (name) => (await cluster.get("node", name)).spec.unschedulable === true;
  const boots = () =>
    Promise.all(hosts.map((it) => shell(lab, it, "cat /proc/sys/kernel/random/boot_id")));
  const onBarn = (keys) =>
    cluster.configure({ nodes: { ...nodes, barn: { ...nodes.barn, ...keys } } });
  const letsIn = async (keyPath, host) =>
    (
      await lab.exec([
        "ssh",
        "-F",
        "none",
        "-i",
        keyPath,
        "-oBatchMode=yes",
        "-oIdentitiesOnly=yes",
        "-oStrictHostKeyChecking=no",
        "-oUserKnownHostsFile=/dev/null",
        `${lab.user}@${host.address}`,
        "true",
      ])
    ).code === 0;
  function newKey() {
    const file = join(folderWith(), "key");
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file]);
    return file;
  }

  before(async () => {
    lab = await sharedLab();
    hosts = lab.hosts.slice(0, 4);
    [main, , , barn] = hosts;
    const roles = ["master", "ha", "ha", "worker"];
    nodes = Object.fromEntries(
      names.map((name, at) => [name, { role: roles[at], host: hosts[at].address }]),
    );
    cluster = new TestCluster(lab, "weekly", { ownBackend: true });
    await cluster.initProject();
    for (const host of hosts)
      for (const name of ["open-iscsi", "nfs-common"])
        await offerPackage(lab, host, name, 1, "pgrep -x k3s || touch /run/installed-before-k3s");
    await shell(lab, barn, "echo theirs >/etc/motd");
    writeFileSync(join(cluster.dir, "blob"), Buffer.from([0, 255, 10]));
  });

  after(() => Promise.all(hosts.map(({ name }) => lab.resetHost(name))));

  it("have the examples' packages and files before k3s starts", async () => {
    cluster.configure({
      ssh: { user: lab.user, keyPath: lab.keyPath },
      reach: "private",
      k3s: { config: { ...audit["k3span:k3s"].config, disable: ["traefik", "metrics-server"] } },
      packages: longhorn["k3span:packages"],
      files: shared,
    });
    onBarn({
      files: [
        { path: "/etc/motd", content: secret },
        { path: oddPath, source: "blob", mode: "0755" },
      ],
    });
    await succeeds(cluster.up());
    await cluster.fetchKubeconfig();

    assert.equal(await installedVersion(lab, barn, "nfs-common"), "1");
    await shell(lab, main, "test -e /run/installed-before-k3s");
    assert.match(await shell(lab, barn, "systemctl show -p Wants k3s-agent"), /iscsid/);
    assert.equal(await shell(lab, barn, "stat -c %a /etc/motd; cat /etc/motd"), `600\n${secret}`);
    assert.equal(await shell(lab, barn, "stat -c %a /opt/a*/*; base64 /opt/a*/*"), "755\nAP8K\n");
    await cluster.kubectl("create", "configmap", "audited");
    await shell(lab, main, `grep -q '"name":"audited"' /var/lib/rancher/k3s/server/logs/audit.log`);
    await succeeds(cluster.up("--expect-no-changes"));
    const state = readFileSync(join(cluster.stateDir, ".pulumi/stacks/k3span/weekly.json"), "utf8");
    assert.doesNotMatch(
      state + cluster.transcript + (await succeeds(cluster.k3span("export"))),
      /s3cret|czNjcmV0/,
    );
  });

  it("restart for a changed file only if it says so, and get back the one that was there", async () => {
    const runs = await k3sRuns(lab, hosts);
    onBarn({ files: [{ path: oddPath, content: "" }] });
    const { plan } = await cluster.json("up", "--yes");
    assert.deepEqual(
      plan.map(({ node, steps, changes }) => [node, steps, changes.map(({ path }) => path)]),
      [["barn", ["configure"], ["files./etc/motd", `files.${oddPath}`]]],
    );
    assert.equal(await shell(lab, barn, "cat /etc/motd /opt/a*/*"), "theirs\n");
    assert.deepEqual(await k3sRuns(lab, hosts), runs);
  });

  it("get the last good file back when k3s does not start with a new one", async () => {
    const [policy] = shared;
    const files = [{ ...policy, content: "kind: Nonsense" }];
    cluster.configure({ nodes: { ...nodes, peer2: { ...nodes.peer2, files } } });
    await fails(cluster.up(), [/node peer2: k3s did not start.*previous config is back/], {
      seconds: 400,
    });
    assert.equal(await shell(lab, hosts[2], `cat ${policy.path}`), policy.content);
    onBarn({});
    await succeeds(cluster.up());
  });

  it("keep a drained node out of service through an update, and it is no problem in status", async () => {
    assert.deepEqual((await cluster.json("drain", "barn", "--dry-run")).plan[0].steps, ["drain"]);
    assert.equal(await isCordoned("barn"), false);
    await cluster.json("drain", "barn");
    const { items } = await cluster.get("pods", "-A", "--field-selector", "spec.nodeName=barn");
    assert.deepEqual(items, []);

    onBarn({
      labels: { shelf: "top" },
      files: [{ path: "/etc/note", content: "new", restart: true }],
    });
    assert.ok((await cluster.json("up", "--yes")).plan.some(({ restarted }) => restarted));
    await shell(lab, barn, "systemctl stop k3s-agent");
    await eventually(async () =>
      assert.equal((await cluster.json("status")).nodes.barn.state, "maintenance"),
    );
    await shell(lab, barn, "systemctl start k3s-agent");
    assert.equal(await isCordoned("barn"), true);
  });

  it("stop a patch at the first failure", async () => {
    await shell(lab, main, "mv /srv/repo /srv/away");
    const before = await boots();
    const { stderr } = await fails(
      cluster.k3span("patch", "--yes"),
      [/node main: its packages could not be updated/],
      { seconds: 200 },
    );
    assert.doesNotMatch(stderr, /peer1/);
    assert.deepEqual([await boots(), await isCordoned("main")], [before, true]);
    await shell(lab, main, "mv /srv/away /srv/repo");
  });

  it("are patched in turn, and rebooted where an update asks for it", async () => {
    for (const [at, host] of hosts.entries())
      await offerPackage(lab, host, "nfs-common", 2, at === 2 ? "" : "touch /run/reboot-required");
    const before = await boots();
    const running = cluster.k3span("patch", "--yes");
    await succeeds(running);

    assert.deepEqual(
      (await boots()).map((it, at) => it !== before[at]),
      [true, true, false, true],
    );
    const steps = (await running).stderr
      .match(/^\w+: (drain.*…|uncordon.*done)/gm)
      .map((it) => it.replace(/,.*/, ""));
    assert.deepEqual(
      steps,
      names.flatMap((name) => [`${name}: drain`, `${name}: uncordon`]),
    );
    for (const host of hosts) assert.equal(await installedVersion(lab, host, "nfs-common"), "2");
    assert.deepEqual(await Promise.all(names.map(isCordoned)), [false, false, false, true]);
    assert.deepEqual(await etcdMembers(lab, main), names.slice(0, 3));
    await cluster.json("uncordon", "barn");
    assert.equal(await isCordoned("barn"), false);
  });

  it("say in status that they need a reboot, and only those get one", async () => {
    await shell(lab, barn, "touch /run/reboot-required");
    assert.match(await succeeds(cluster.k3span("status")), /In need of a reboot: barn\./);
    const before = await boots();
    await cluster.json("patch", "--reboot-only", "--yes");
    assert.deepEqual(
      (await boots()).map((it, at) => it !== before[at]),
      [false, false, false, true],
    );
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("refuse a changed key that they do not let in, before anything is changed", async () => {
    cluster.configure({ ssh: { user: lab.user, keyPath: newKey() } });
    await fails(cluster.up(), [/new SSH key, so nothing was changed.*rotate-ssh-key/]);
    cluster.configure({ ssh: { user: lab.user, keyPath: lab.keyPath } });
    assert.deepEqual((await cluster.json("list")).clusters[0].unfinished, []);
  });

  it("move to a new key through kills at each step, and past a worker that is away", async () => {
    const [key, runs] = [newKey(), await k3sRuns(lab, hosts)];
    const rotate = ["rotate-ssh-key", "--ssh-key", key, "--yes"];
    await shell(lab, barn, "systemctl stop ssh");
    for (const step of [/prove-key.*…/, /store-key.*…/, /remove-old-key.*…/]) {
      await interrupt(cluster, rotate, step, "kill -9 of its process group");
      await succeeds(cluster.k3span("exec", "--role", "server", "--", "true"));
    }
    assert.deepEqual(
      (await cluster.json(...rotate)).skipped.map(({ node }) => node),
      ["barn"],
    );
    await shell(lab, barn, "systemctl start ssh");
    await succeeds(cluster.k3span("exec", "--", "true"));
    await cluster.json(...rotate);

    for (const host of hosts)
      assert.deepEqual([await letsIn(lab.keyPath, host), await letsIn(key, host)], [false, true]);
    // The stack file still names the old key.
    await succeeds(cluster.up("--expect-no-changes"));
    assert.deepEqual(await k3sRuns(lab, hosts), runs);
  });

  it("lose their files in a destroy, and keep their packages", async () => {
    await succeeds(cluster.pulumi("destroy", "--yes", "--skip-preview"));
    await shell(lab, barn, "test ! -e /etc/note && test ! -e /etc/modules-load.d/longhorn.conf");
    assert.equal(await installedVersion(lab, barn, "open-iscsi"), "1");
    await shell(lab, barn, "rm /run/installed-before-k3s 2>/dev/null; :");
    await assertClean(lab, barn);
  });
});
