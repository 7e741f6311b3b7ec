// One cluster on hosts that cannot be reached, or cannot reach out, in the usual way.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, k3sConfig, k3sRuns, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("hosts that are hard to reach", () => {
  let lab, cluster, nodes, version, source, gate, main, barn, shed, silo, hut;

  const changeNodes = (change) => cluster.configure({ nodes: (nodes = { ...nodes, ...change }) });
  const cacheTimes = (host) => shell(lab, host, "stat -c '%n %y' /var/cache/k3span/k3s*");

  before(async () => {
    lab = await sharedLab();
    [gate, main, barn, shed, silo, hut] = lab.hosts;
    version = lab.versions.at(-1);
    source = join(folderWith(), "k3s files");
    cpSync(lab.releaseFolder(version), source, { recursive: true, dereference: true });
    cluster = new TestCluster(lab, "remote", { ownBackend: true });
    await cluster.initProject();
    await lab.setDownloads(false);
    await Promise.all([main, barn].map(({ name }) => lab.isolate(name, true)));
  });

  after(async () => {
    await lab.setDownloads(true);
    await Promise.all([main, barn].map(({ name }) => lab.isolate(name, false)));
    await Promise.all(lab.hosts.map(({ name }) => lab.resetHost(name)));
  });

  it("come up through a jump host, from a folder, with the download server off", async () => {
    const { url, username, password } = lab.registry;
    const ssh = { user: lab.user, keyPath: lab.keyPath };
    mkdirSync(join(cluster.home, ".ssh"));
    writeFileSync(
      join(cluster.home, ".ssh/config"),
      `Host the-barn\n  HostName ${barn.address}\n  ProxyJump ${gate.address}\n`,
    );
    cluster.configure({
      ssh,
      k3s: { version, source },
      registries: {
        mirrors: { "registry.example": { endpoint: [url] } },
        configs: { [new URL(url).host]: { auth: { username, password } } },
      },
    });
    changeNodes({
      main: { role: "master", host: main.address, ssh: { jump: { host: gate.address } } },
      barn: { role: "worker", host: "the-barn" },
    });
    await succeeds(cluster.up());
    await cluster.fetchKubeconfig();
    assert.deepEqual(await cluster.readiness(), { main: true, barn: true });
    await assertClean(lab, gate);
    await succeeds(cluster.up("--expect-no-changes"));
    await succeeds(cluster.k3span("status"));
  });

  it("pull from a private registry, whose password is shown nowhere", async () => {
    await cluster.kubectl(
      "run",
      "private",
      "--image=registry.example/private/busybox:1.37",
      "--restart=Never",
      "--",
      "true",
    );
    await eventually(async () =>
      assert.equal((await cluster.get("pod", "private")).status.phase, "Succeeded"),
    );
    assert.equal(await shell(lab, barn, "stat -c %a /etc/rancher/k3s/registries.yaml"), "600\n");
    assert.ok(!cluster.transcript.includes(lab.registry.password));
  });

  it("get no file twice, and none that fails its checksum", async () => {
    const times = await cacheTimes(barn);
    await succeeds(cluster.k3span("repair", "barn"));
    assert.equal(await cacheTimes(barn), times);

    writeFileSync(join(source, "k3s"), "damaged");
    await fails(cluster.k3span("repair", "barn"), [/k3s does not match .*sha256sum/]);
  });

  it("get k3s from a mirror, over IPv6 and from behind NAT", async () => {
    // The update also finishes the failed repair of barn.
    const runs = await k3sRuns(lab, [main]);
    await lab.putBehindNat(silo.name);
    cluster.configure({ k3s: { version, source: lab.mirrorUrl } });
    changeNodes({
      shed: { role: "worker", host: shed.address6 },
      silo: { role: "worker", host: silo.address, config: { "node-external-ip": null } },
    });
    await succeeds(cluster.up());
    assert.deepEqual(await cluster.readiness(), { main: true, barn: true, shed: true, silo: true });
    assert.equal((await k3sConfig(lab, shed))["node-ip"], shed.address);
    assert.equal((await k3sConfig(lab, silo))["node-external-ip"], undefined);
    assert.deepEqual(await k3sRuns(lab, [main]), runs);
  });

  it("download through a proxy, after k3span has mended the host and rebooted it", async () => {
    await shell(
      lab,
      hut,
      `mkdir -p /boot/firmware; echo 'console=tty1 rootwait' >/boot/firmware/cmdline.txt
      mount --bind /dev/null /proc/cgroups; mount --bind /dev/null /sys/fs/cgroup/cgroup.controllers 2>/dev/null; true`,
    );
    cluster.configure({ k3s: { version } });
    changeNodes({
      hut: {
        role: "worker",
        host: hut.address,
        proxy: { url: lab.proxyUrl, noProxy: [main.address] },
        fixHost: true,
      },
    });
    const bootId = () => shell(lab, hut, "cat /proc/sys/kernel/random/boot_id");
    const firstBoot = await bootId();
    await succeeds(cluster.up());
    assert.notEqual(await bootId(), firstBoot);

    assert.equal((await cluster.readiness()).hut, true);
    assert.equal(
      await shell(lab, hut, "cat /boot/firmware/cmdline.txt"),
      "console=tty1 rootwait cgroup_memory=1 cgroup_enable=memory\n",
    );
    assert.ok(
      (await lab.proxyLog()).some(
        ({ client, target }) => client === hut.address && target.startsWith("github.com"),
      ),
    );
    assert.match(
      await shell(lab, hut, "cat /proc/$(systemctl show -p MainPID --value k3s-agent)/environ"),
      /HTTPS_PROXY=http/,
    );
  });

  it("follow a worker whose address has changed, and a lone server's backup", async () => {
    cluster.configure({ k3s: { version, source: lab.mirrorUrl } });
    await lab.readdress(hut.name, "10.200.0.99");
    changeNodes({ hut: { ...nodes.hut, host: "10.200.0.99" } });
    await succeeds(cluster.up());
    assert.equal((await k3sConfig(lab, hut))["node-ip"], "10.200.0.99");

    const file = join(folderWith(), "backup.tar.gz");
    await cluster.kubectl("create", "configmap", "kept");
    await succeeds(cluster.k3span("backup", file));
    await cluster.kubectl("delete", "configmap", "kept");
    await succeeds(cluster.k3span("restore", file, "--yes"));
    await cluster.get("configmap", "kept");
  });

  it("are left clean, through the jump host too", async () => {
    await succeeds(cluster.pulumi("destroy", "--yes", "--skip-preview"));
    await Promise.all([main, barn, shed, silo, hut].map((host) => assertClean(lab, host)));
    await lab.readdress(hut.name, hut.address);
  });
});
