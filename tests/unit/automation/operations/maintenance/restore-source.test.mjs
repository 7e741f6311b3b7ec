import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { acceptBackup } from "../../../../../dist/automation/operations/maintenance/restore-source.js";
import { readBackupFile } from "../../../../../dist/core/backup/contents.js";
import { renderConfig } from "../../../../../dist/core/k3s/config.js";
import { keysAllServersShare } from "../../../../../dist/core/k3s/keys.js";
import { oldBackup, oldKeyFile, oldSnapshot, oldTokens } from "../../../../compat/backups.mjs";
import { checkout, folderWith } from "../../../../support/files.mjs";
import { edge, recordOf } from "../../../support/records.mjs";

const [firstToken, secondToken] = oldTokens;
const archive = (name) => readBackupFile(oldBackup(name), folderWith());
const snapshot = (name) =>
  readBackupFile(join(folderWith({ snapshot: oldSnapshot(name) }), "snapshot"), folderWith());

describe("accepting a backup", function () {
  this.timeout(60_000);
  let warnings;

  async function accept(contents, { config = {}, memory, token, env = {}, keys = [] } = {}) {
    warnings = [];
    const results = keys.map((key) => `k3span-result key=${Buffer.from(key).toString("base64")}`);
    const target = {
      context: { env, report: ({ step }) => warnings.push(step) },
      record: recordOf({ file: { k3s: { config }, nodes: { main: edge("master", 1) } } }, memory),
      server: {
        node: "main",
        data: { config: renderConfig(config), data_dir: "/data" },
        run: async () => results.join("\n"),
      },
    };
    return acceptBackup(target, await contents, token);
  }

  it("finds a snapshot's token among the cluster's, the one given and the environment's", async () => {
    const plain = snapshot("plain");
    await assert.rejects(
      accept(plain),
      /opens with no token that this cluster has had\. .*--token-file/,
    );
    await assert.rejects(accept(plain, { token: "wrong" }), /nor with the one given/);
    for (const where of [
      { memory: { token: firstToken } },
      { token: `K10abc::server:${firstToken}\n` },
      { env: { K3S_TOKEN: firstToken } },
      { memory: { formerTokens: ["later", firstToken] } },
    ])
      assert.equal((await accept(plain, where)).token, firstToken);
  });

  it("is not misled by the earlier token's data, which stays in the file", async () => {
    const versions = oldSnapshot("rotated")
      .toString("latin1")
      .match(/\/bootstrap\/\w{12}/g);
    assert.equal(new Set(versions).size, 2);
    await assert.rejects(accept(snapshot("rotated"), { token: firstToken }), /opens with no token/);
    const memory = { token: firstToken, formerTokens: [secondToken] };
    assert.equal((await accept(snapshot("rotated"), { memory })).token, secondToken);
  });

  it("lets the cluster follow the backup's encryption, unless its config says otherwise", async () => {
    assert.equal((await accept(archive("plain"))).encrypted, false);
    assert.equal((await accept(archive("rotated"))).encrypted, true);
    await assert.rejects(
      accept(archive("rotated"), { config: { "secrets-encryption": false } }),
      /k3s.config.secrets-encryption: is true in the backup, and false in this cluster/,
    );
  });

  it("needs the key of encrypted Secrets, and takes the right one from the server", async () => {
    const key = readFileSync(oldKeyFile, "utf8");
    const otherKey = key.replace(/"secret": ?"[^"]+"/, `"secret":"${"A".repeat(43)}="`);
    const later = archive("encrypted-later");
    await assert.rejects(
      accept(later, { keys: [otherKey] }),
      /encrypted Secrets but not their key/,
    );
    assert.equal((await accept(later, { keys: [otherKey, key] })).encryptionConfig, key);
  });

  it("names each setting that the data depends on, and only warns of the others", async () => {
    const config = { "cluster-cidr": "10.7.0.0/16", "flannel-backend": "wireguard-native" };
    await assert.rejects(accept(archive("plain"), { config }), ({ code, message }) => {
      assert.equal(code, "refused");
      assert.deepEqual(message.split("\n").slice(1), [
        "  - k3s.config.cluster-cidr: is 10.42.0.0/16 in the backup, and 10.7.0.0/16 in this cluster",
        "  - k3s.config.flannel-backend: is vxlan in the backup, and wireguard-native in this cluster (reach sets it)",
      ]);
      return true;
    });
    const harmless = { "cluster-dns": "10.43.0.10", "https-listen-port": 7443 };
    await accept(archive("plain"), { config: harmless });
    assert.deepEqual(warnings, [
      "k3s.config.https-listen-port is 6443 in the backup, and 7443 in this cluster.",
    ]);
  });

  it("refuses a snapshot of a newer k3s", async () => {
    const memory = { token: firstToken, version: { release: "v1.33.7+k3s3" } };
    await assert.rejects(accept(snapshot("plain"), { memory }), /is of k3s v1.34.3.*downgraded/);
  });

  it("has every shared setting recorded by backup.sh, but no datastore's URL", () => {
    const script = readFileSync(join(checkout, "core/host/scripts/backup.sh"), "utf8");
    assert.deepEqual(
      /recorded_keys='([^']+)'/.exec(script)[1].split(/\s+/),
      [...keysAllServersShare].filter((key) => key !== "datastore-endpoint"),
    );
  });
});
