// Restores from all that a user may have. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { oldBackup, oldKeyFile, oldRelease, oldSnapshot, oldTokens } from "../compat/backups.mjs";
import { SERVICES_ADDRESS } from "../lab/lib/network.mjs";
import { folderWith } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { k3sConfig, k3sRuns, shell } from "./support/hosts.mjs";
import { folderOf } from "./support/programs.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const fileOf = (content) => join(folderWith({ file: content }), "file");

async function startCluster(lab, name, nodes, config = {}) {
  const cluster = new TestCluster(lab, name, { ownBackend: true });
  await cluster.initProject();
  cluster.configure({
    ssh: { user: lab.user, keyPath: lab.keyPath },
    reach: "private",
    k3s: { version: oldRelease, config },
    nodes,
  });
  await succeeds(cluster.up());
  await cluster.fetchKubeconfig();
  return cluster;
}

const secretOf = async (cluster, name) => atob((await cluster.get("secret", name)).data.word);

describeSlow("restoring k3s's own snapshots", () => {
  const endpoint = `${SERVICES_ADDRESS}:5556`;
  const secretKey = "the-secret-key-of-the-bucket";
  let lab, moto, cluster, main, barn, snapshot;

  const restore = (...args) => cluster.k3span("restore", ...args, "--yes");

  before(async () => {
    lab = await sharedLab();
    [main, barn] = lab.hosts;
    const program = join(await folderOf("moto_server"), "moto_server");
    const env = {
      AWS_ACCESS_KEY_ID: "testing",
      AWS_SECRET_ACCESS_KEY: "testing",
      AWS_EC2_METADATA_DISABLED: "true",
    };
    moto = lab.spawn([program, "-H", SERVICES_ADDRESS, "-p", "5556"], { env, stdio: "ignore" });
    await eventually(() => succeeds(lab.exec(["curl", "-fsS", "-XPUT", `${endpoint}/farm`])));
    cluster = await startCluster(
      lab,
      "bucket",
      {
        main: { role: "master", host: main.address, ha: true },
        barn: { role: "worker", host: barn.address, labels: { site: "barn" } },
      },
      {
        "etcd-snapshot-compress": true,
        "etcd-s3": true,
        "etcd-s3-endpoint": endpoint,
        "etcd-s3-insecure": true,
        "etcd-s3-bucket": "farm",
        "etcd-s3-folder": "daily",
        "etcd-s3-access-key": "testing",
        "etcd-s3-secret-key": secretKey,
      },
    );
    await cluster.kubectl("create", "secret", "generic", "kept", "--from-literal", "word=sesame");
    await cluster.kubectl("label", "node", "barn", "disk=ssd");
    await cluster.kubectl("annotate", "node", "barn", 'example.com/note=it\'s "mine"');
    await cluster.kubectl("taint", "node", "barn", "gpu=yes:NoSchedule");
    await cluster.kubectl("cordon", "barn");
    [, snapshot] = /Snapshot (\S+) saved/.exec(
      await shell(lab, main, "k3s etcd-snapshot save 2>&1"),
    );
    await cluster.kubectl("delete", "secret", "kept");
    await cluster.kubectl("uncordon", "barn");
  });

  after(async () => {
    moto.kill("SIGINT");
    await once(moto, "exit");
    await Promise.all([main, barn].map(({ name }) => lab.resetHost(name)));
  });

  it("refuses, with nothing stopped, what is missing, damaged or of an unknown token", async () => {
    const runs = await k3sRuns(lab, [main, barn]);
    const foreign = oldSnapshot("plain");
    await fails(restore("--from-s3", "typo"), [new RegExp(`has no snapshot typo.*${snapshot}`)]);
    await fails(restore(fileOf(foreign.subarray(0, -4096))), [/cut short or damaged/]);
    await fails(restore(fileOf(foreign), "--dry-run"), [/opens with no token/]);
    await succeeds(restore(fileOf(foreign), "--dry-run", "--token-file", fileOf(oldTokens[0])));
    assert.deepEqual(await k3sRuns(lab, [main, barn]), runs);
  });

  it("takes the bucket's newest, which is zipped and from before a rotation", async () => {
    assert.match(snapshot, /\.zip$/);
    const retired = (await k3sConfig(lab, main)).token.split(":").pop();
    await succeeds(cluster.k3span("rotate-token", "--yes"));
    const { plan } = await jsonOf(restore("--from-s3", "--json"));
    assert.deepEqual(
      plan.filter(({ node }) => node === "main").map(({ action }) => action),
      ["restore", "renew"],
    );
    const login = `printf 'user = "server:%s"' ${retired} | curl -sk -K- -o /dev/null -w '%{http_code}'`;
    assert.equal(await shell(lab, main, `${login} https://127.0.0.1:6443/v1-k3s/token`), "401");
    await cluster.fetchKubeconfig();
    assert.equal(await secretOf(cluster, "kept"), "sesame");
    assert.deepEqual(await cluster.readiness(), { main: true, barn: true });
    assert.doesNotMatch(cluster.transcript, new RegExp(`${secretKey}|Signature=`));
  });

  it("keeps the labels, annotations, taints and cordons of the snapshot's Nodes", async () => {
    const { metadata, spec, status } = await cluster.get("node", "barn");
    assert.deepEqual(
      [metadata.labels.disk, metadata.labels.site, metadata.annotations["example.com/note"]],
      ["ssd", "barn", 'it\'s "mine"'],
    );
    assert.equal(spec.unschedulable, true);
    assert.ok(spec.taints.some(({ key }) => key === "gpu"));
    assert.ok(!spec.taints.some(({ key }) => key.endsWith("/uninitialized")));
    assert.equal(status.addresses[0].address, barn.address);
  });

  it("takes an archive of 0.1.0 into a cluster that encrypts, and then an encrypted one", async () => {
    assert.equal((await k3sConfig(lab, main))["secrets-encryption"], true);
    await succeeds(restore(oldBackup("plain")));
    await cluster.fetchKubeconfig();
    assert.equal(await secretOf(cluster, "plain"), "in-the-clear");
    assert.equal((await k3sConfig(lab, main))["secrets-encryption"], undefined);

    await fails(restore(oldBackup("encrypted-later")), [/encrypted Secrets but not their key/]);
    const key = readFileSync(oldKeyFile, "base64");
    const place = "/var/lib/rancher/k3s/server/old/cred/encryption-config.json";
    await shell(lab, main, `echo ${key} | base64 -d | install -D /dev/stdin ${place}`);
    await succeeds(restore(oldBackup("encrypted-later")));
    assert.equal(await secretOf(cluster, "hidden"), "encrypted");
    assert.deepEqual(await cluster.readiness(), { main: true, barn: true });
    await succeeds(cluster.up("--expect-no-changes"));
  });
});

describeSlow("restoring a server with SQLite", () => {
  let lab, cluster, main;

  before(async () => {
    lab = await sharedLab();
    [main] = lab.hosts;
    cluster = await startCluster(lab, "lone", { main: { role: "master", host: main.address } });
    await cluster.kubectl("create", "secret", "generic", "kept", "--from-literal", "word=sesame");
  });

  after(() => lab.resetHost(main.name));

  it("needs a backup, and stops nothing without one", async () => {
    const runs = await k3sRuns(lab, [main]);
    await fails(cluster.k3span("restore", "--yes"), [/main keeps its data in SQLite/]);
    assert.deepEqual(await k3sRuns(lab, [main]), runs);
  });

  it("brings back encrypted Secrets on a wiped host", async () => {
    const file = join(folderWith(), "backup.tar.gz");
    await succeeds(cluster.k3span("backup", file));
    await lab.resetHost(main.name);
    await succeeds(cluster.k3span("restore", file, "--dry-run", "--trust-new-keys"));
    await succeeds(cluster.k3span("restore", file, "--yes", "--trust-new-keys"));
    assert.equal(await secretOf(cluster, "kept"), "sesame");
  });
});
