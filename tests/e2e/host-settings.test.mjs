// Settings that must arrive on hosts as they are meant, on one server and one worker.
import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { split } from "shlex";
import { folderWith } from "../support/files.mjs";
import { fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { k3sConfig, shell } from "./support/hosts.mjs";
import { searchAs, textOfFolder, watchCommandLines } from "./support/secrets.mjs";
import { stepsPlanned } from "./support/plans.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const s3Secret = "s3cret/with+odd=characters";

// The lab has no mirror, so the host gets a repository of its own with the curl that it loses.
const loseCurl = `set -e; mkdir -p /srv/curl/DEBIAN /srv/curl/usr/bin /srv/repository; cd /srv/repository
  cp /usr/bin/curl /srv/curl/usr/bin/
  printf 'Package: curl\\nVersion: 99\\nArchitecture: all\\nMaintainer: lab\\nDescription: curl\\n' >/srv/curl/DEBIAN/control
  dpkg-deb -b /srv/curl curl.deb
  { cat /srv/curl/DEBIAN/control; echo "Filename: ./curl.deb"; stat -c 'Size: %s' curl.deb
    echo "SHA256: $(sha256sum curl.deb | cut -d' ' -f1)"; } >Packages
  echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list
  dpkg -r curl wget`;

// Hosts share the machine's clock, so this one only seems an hour fast, until NTP is switched on.
const runFast = `set -e; cd /usr/local/sbin
  printf '#!/bin/sh\\n[ "$*" = +%%s ] || exec /bin/date "$@"\\necho $(($(/bin/date +%%s) + 3600))\\n' >date
  printf '#!/bin/sh\\n[ "$*" = "set-ntp true" ] && rm /usr/local/sbin/date\\n' >/usr/bin/timedatectl
  chmod +x date`;

describeSlow("settings on their way to hosts", () => {
  let lab, cluster, main, barn, nodes, commandLines;

  before(async () => {
    lab = await sharedLab();
    [main, barn] = lab.hosts;
    cluster = new TestCluster(lab, "twofold", { ownBackend: true });
  });

  after(async () => {
    commandLines?.stop();
    await lab.isolate(barn.name, false);
    await Promise.all([main, barn].map(({ name }) => lab.resetHost(name)));
  });

  it("previews the file that init writes, and makes nothing", async () => {
    const newcomer = new TestCluster(lab, "first", { ownBackend: false });
    cpSync(lab.keyPath, join(newcomer.home, ".ssh/id_ed25519"));
    await succeeds(newcomer.k3span("init"));
    const { plan } = await newcomer.json("up", "--dry-run");
    assert.deepEqual(stepsPlanned(plan), [
      "main: check-host, 1 of 4",
      "main: check-network, 4 of 4",
      "main: install, 2 of 4",
      "main: start, 3 of 4",
    ]);
    assert.ok(!existsSync(newcomer.stateDir));
  });

  it("founds a dual-stack cluster on an IPv6 host, with snapshots to S3", async () => {
    await cluster.initProject();
    nodes = { main: { role: "master", host: main.address6, ha: true } };
    const config = {
      "cluster-cidr": "10.42.0.0/16,fd00:42::/56",
      "service-cidr": "10.43.0.0/16,fd00:43::/112",
      "etcd-snapshot-schedule-cron": "0 */6 * * *",
      "etcd-s3": true,
      "etcd-s3-bucket": "snapshots",
      "etcd-s3-access-key": "the-access-key",
    };
    cluster.configure({ ssh: { user: lab.user, keyPath: lab.keyPath }, k3s: { config }, nodes });
    const key = "k3span:k3s.config.etcd-s3-secret-key";
    const set = ["pulumi", "config", "set", "--secret", "--path", key, "--stack", cluster.name];
    await succeeds(cluster.run(set, { input: s3Secret }));
    commandLines = watchCommandLines();
    await succeeds(cluster.up());

    const written = await k3sConfig(lab, main);
    assert.deepEqual(written, { ...written, ...config, "etcd-s3-secret-key": s3Secret });
    assert.equal(written["node-ip"], `${main.address},${main.address6}`);
    const { clusters } = await cluster.fetchKubeconfig();
    assert.equal(clusters[0].cluster.server, `https://[${main.address6}]:6443`);
  });

  it("installs a missing package and starts NTP, when asked to", async () => {
    await shell(lab, barn, loseCurl);
    await shell(lab, barn, runFast);
    await lab.isolate(barn.name, true);
    const worker = { role: "worker", host: barn.address, ssh: { jump: { host: main.address } } };
    cluster.configure({ nodes: { ...nodes, barn: worker } });
    await fails(cluster.up(), [/Neither curl nor wget/], { seconds: 180 });

    cluster.configure({ fixHosts: true });
    await succeeds(cluster.up());
    assert.equal(
      await shell(lab, barn, "command -v curl; command -v date"),
      "/usr/bin/curl\n/usr/bin/date\n",
    );
    assert.deepEqual(await cluster.readiness(), { main: true, barn: true });
  });

  it("gives each node an address and a pod range of both families", async () => {
    for (const [name, { address, address6 }] of Object.entries({ main, barn })) {
      const { spec, status } = await cluster.get("node", name);
      const internal = status.addresses.filter(({ type }) => type === "InternalIP");
      assert.deepEqual(
        internal.map((it) => it.address),
        [address, address6],
      );
      assert.match(spec.podCIDRs.join(), /^10\.42\.\S+,fd00:42:/);
    }
  });

  it("shows the S3 secret nowhere, and keeps it from workers", async () => {
    await succeeds(cluster.k3span("backup", join(folderWith(), "backup.tar.gz")));
    const texts = [cluster.transcript, commandLines.text(), textOfFolder(cluster.stateDir)];
    assert.ok(!texts.join().includes(s3Secret));
    assert.equal(await shell(lab, main, searchAs(lab.user, s3Secret)), "");
    assert.equal(await shell(lab, barn, searchAs("root", s3Secret)), "");
  });

  it("writes an inventory with which ssh gets through the jump host", async () => {
    const variables = async (...flags) =>
      (await jsonOf(cluster.k3span("inventory", "--format", "json", ...flags))).all.hosts.barn;
    const { ansible_ssh_common_args: plain } = await variables();
    assert.deepEqual(split(plain), ["-o", `ProxyJump=${lab.user}@${main.address}:22`]);

    const own = await variables("--keys", join(folderWith(), "my keys"));
    const ssh = ["ssh", "-oBatchMode=yes", ...split(own.ansible_ssh_common_args)];
    const login = [
      "-i",
      own.ansible_ssh_private_key_file,
      `${own.ansible_user}@${own.ansible_host}`,
    ];
    assert.equal(await succeeds(cluster.run([...ssh, ...login, "hostname"])), `${barn.name}\n`);
  });
});
