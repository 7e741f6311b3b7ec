// The scripts of backup and restore on one host, with a data folder and a port of its own.
// Each test starts where the last one ended.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { readBackupFile } from "../../dist/core/backup/contents.js";
import { scriptResult } from "../../dist/core/host/script.js";
import { folderWith } from "../support/files.mjs";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { shell } from "./support/hosts.mjs";
import { ScriptedNode } from "./support/scripts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";

const dataDir = "/srv/k3s";
const own = { "data-dir": dataDir, "https-listen-port": 7443, "service-cidr": ["10.99.0.0/16"] };

describe("the scripts of backup and restore", () => {
  let lab, host, server, archive;

  const onHost = (script) => shell(lab, host, script);
  const secret = () => onHost("k3s kubectl get secret kept -o jsonpath={.data.word} | base64 -d");

  async function start(config) {
    server = new ScriptedNode(lab, host, { userConfig: { ...own, ...config } });
    await succeeds(server.run("service", "start"));
  }

  async function save() {
    const parts = (await succeeds(server.run("backup", "save"))).matchAll(/part=(.+)/g);
    const file = join(folderWith(), "backup.tar.gz");
    writeFileSync(file, Buffer.concat([...parts].map(([, part]) => Buffer.from(part, "base64"))));
    return { file, ...(await readBackupFile(file, folderWith())) };
  }

  before(async () => {
    lab = await sharedLab();
    [host] = lab.hosts;
    await succeeds(new ScriptedNode(lab, host, { userConfig: own }).run("host", "install"));
    await start({});
  });

  after(() => lab.resetHost(host.name));

  it("back up SQLite, with the settings and a key that the datastore lacks", async () => {
    await start({ "secrets-encryption": true });
    await onHost(`test -f ${dataDir}/server/db/etcd/name
      k3s kubectl create secret generic kept --from-literal word=sesame`);
    archive = await save();
    assert.equal(archive.etcd, false);
    assert.ok(archive.encryptedSecret);
    assert.match(archive.encryptionConfig, /aescbc/);
    assert.deepEqual(archive.settings, {
      "https-listen-port": 7443,
      "secrets-encryption": true,
      "service-cidr": ["10.99.0.0/16"],
    });
  });

  it("never reset SQLite into an empty etcd", async () => {
    for (const action of ["check", "load"]) {
      await fails(server.run("restore", action, { backup: "none", encryption_config: "" }), [
        /node odd: has no etcd data to recover from/,
      ]);
    }
    assert.equal(await secret(), "sesame");
  });

  it("refuse a backup that the disk has no room for, or that arrives cut short", async () => {
    await fails(server.run("restore", "check", { backup: "etcd", kilobytes: 2 ** 40 }), [
      /KB free in \/srv\/k3s, and the backup needs/,
    ]);
    await onHost("seq 9999 | gzip | head -c 999 >/root/upload");
    await fails(server.run("restore", "stage", { upload: "/root/upload" }), [/not arrive whole/]);
    assert.equal(await onHost("find /root/upload /var/cache/k3span -type f 2>/dev/null || :"), "");
  });

  it("stop every pod, keep Tailscale's routes, and pass over the killall's status", async () => {
    await eventually(() => onHost("k3s kubectl run pod --image busybox:1.37 -- sleep 4321"));
    await eventually(() => onHost("pgrep -fx 'sleep 4321'"));
    await onHost(`cd /usr/bin
      printf '#!/bin/sh\\necho "$@" >>/root/tailscale.log\\n' >tailscale; chmod +x tailscale
      rm /usr/sbin/ip6tables-restore`);
    await succeeds(server.run("restore", "stop", { keep_data: false }));
    assert.equal(
      await onHost("pgrep -fx 'sleep 4321'; cat /root/tailscale.log 2>/dev/null; :"),
      "",
    );
    // What the script does when it is run as it is.
    assert.equal((await lab.onHost(host.name, "k3s-killall.sh")).code, 127);
    assert.equal(await onHost("cat /root/tailscale.log"), "set --advertise-routes=\n");
    await onHost("ln -s xtables-nft-multi /usr/sbin/ip6tables-restore");
  });

  it("do not take what a failed start leaves behind for data", async () => {
    await onHost(`install -D /dev/null ${dataDir}/server/db/etcd/name`);
    assert.equal(scriptResult(await succeeds(server.run("host", "look")), "data"), undefined);
    await onHost(`rm -r ${dataDir}/server/db`);
  });

  it("bring back SQLite, and its Secrets can be read", async () => {
    const login = ["-Fnone", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"];
    const target = `${lab.user}@${host.address}:/tmp/upload`;
    await succeeds(lab.exec(["scp", ...login, "-i", lab.keyPath, archive.file, target]));
    await succeeds(server.run("restore", "stage", { upload: "/tmp/upload" }));
    const data = { backup: "sqlite", encryption_config: archive.encryptionConfig };
    await succeeds(server.run("restore", "load", data));
    await start({ "secrets-encryption": true });
    assert.equal(await secret(), "sesame");
    assert.equal(scriptResult(await succeeds(server.run("host", "look")), "data"), "yes");
    assert.equal(await onHost("find /tmp/upload /var/cache/k3span -type f 2>/dev/null || :"), "");
  });

  it("take etcd's snapshot from a server on another port", async () => {
    await start({ "secrets-encryption": true, "cluster-init": true });
    assert.equal(await secret(), "sesame");
    const { etcd, encryptedSecret } = await save();
    assert.deepEqual([etcd, encryptedSecret?.toString("latin1", 0, 14)], [true, "k8s:enc:aescbc"]);
  });

  it("let an upgrade go ahead without a backup where the datastore is external, and say so", async () => {
    await succeeds(server.run("restore", "stop", { keep_data: false }));
    await onHost(`systemd-run /usr/lib/k3span-lab/bin/etcd --data-dir /srv/etcd --unsafe-no-fsync`);
    await start({ "datastore-endpoint": "http://127.0.0.1:2379" });
    const output = await succeeds(server.run("backup", "before-upgrade"));
    assert.match(scriptResult(output, "skipped"), /no backup is taken .* datastore-endpoint/);
    await fails(server.run("backup", "save"), [/Back that up with its own tools/]);
  });
});
