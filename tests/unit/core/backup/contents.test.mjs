import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { readBackupFile, withScratch } from "../../../../dist/core/backup/contents.js";
import { unsealed } from "../../../../dist/core/backup/sealed-copy.js";
import { oldBackup, oldRelease, oldSnapshot, oldTokens } from "../../../compat/backups.mjs";
import { folderWith } from "../../../support/files.mjs";

const read = (file) => readBackupFile(file, folderWith());
const fileOf = (content) => join(folderWith({ backup: content }), "backup");

const changed = (file, change) => fileOf(change(readFileSync(file)));

function archiveOf(files) {
  const file = fileOf("");
  const parts = folderWith({ token: "K10ab::server:word\n", version: oldRelease, ...files });
  execFileSync("tar", ["-czf", file, "-C", parts, "."]);
  return file;
}

describe("reading a backup", function () {
  this.timeout(60_000);
  const snapshot = oldSnapshot("plain");
  const zipped = Buffer.from(zipSync({ "on-demand-old-1": snapshot }, { level: 1 }));

  it("finds in the datastore what an archive of 0.1.0 does not say", async () => {
    const { etcd, token, release, settings, encryptedSecret } = await read(oldBackup("plain"));
    assert.deepEqual([etcd, token, release], [true, oldTokens[0], oldRelease]);
    assert.deepEqual(settings["cluster-init"], ["true"]);
    assert.ok(snapshot.includes("k8s:enc:"));
    assert.equal(encryptedSecret, undefined);
    assert.ok((await read(oldBackup("encrypted-later"))).encryptedSecret);
  });

  const forms = {
    "as k3s wrote it": () => fileOf(snapshot),
    "zipped, under any name": () => fileOf(zipped),
    "zipped and then packed by hand": () => archiveOf({ snapshot: zipped }),
  };
  for (const [form, file] of Object.entries(forms)) {
    it(`takes a snapshot ${form}`, async () => {
      const { copy, release } = await read(file());
      assert.equal(release, oldRelease);
      assert.ok(snapshot.equals(await buffer(unsealed(copy))));
    });
  }

  const withFlippedBit = Buffer.from(snapshot);
  withFlippedBit[100_000] ^= 1;
  const damaged = {
    "a snapshot that is cut short": [() => fileOf(snapshot.subarray(0, -4096)), /checksum/],
    "a snapshot with one wrong bit": [() => fileOf(withFlippedBit), /checksum/],
    "a zip that is cut short": [() => fileOf(zipped.subarray(0, 9999)), /unexpected end/],
    "an archive that is cut short": [
      () => fileOf(readFileSync(oldBackup("plain")).subarray(0, -999)),
      /gzip|tar/,
    ],
    "an archive with a wrong checksum of gzip's": [
      () =>
        changed(oldBackup("plain"), (bytes) => bytes.fill(0, bytes.length - 8, bytes.length - 4)),
      /gzip/,
    ],
    "an archive whose tar was cut short before gzip": [
      () =>
        changed(archiveOf({ "db/state.db": "x".repeat(200_000) }), (bytes) =>
          gzipSync(gunzipSync(bytes).subarray(0, 100_000)),
        ),
      /Truncated/,
    ],
    "another file in gzip": [() => fileOf(gzipSync("words ".repeat(999))), /tar/],
    "an archive of a damaged snapshot": [() => archiveOf({ snapshot: withFlippedBit }), /checksum/],
    "an archive of something else": [() => archiveOf({}), /holds no datastore/],
    "an empty file": [() => fileOf(""), /holds no etcd database/],
    "a file that is missing": [() => `${fileOf("")}.gone`, /no such file/],
  };
  for (const [what, [make, cause]] of Object.entries(damaged)) {
    it(`refuses ${what}, by its name`, async () => {
      const file = make();
      await assert.rejects(read(file), ({ code, message }) => {
        assert.equal(code, "invalid-input");
        assert.ok(message.startsWith(`${file} is not a whole backup`), message);
        assert.match(message, cause);
        return true;
      });
    });
  }

  it("tells an encrypted Secret in SQLite from a ConfigMap that mentions one", async () => {
    const row = (key) => `${key}\x02\x0b\x07k8s:enc:aescbc:v1:aescbckey:${"x".repeat(200)}`;
    const encrypted = async (key) =>
      (await read(archiveOf({ "db/state.db": "", "db/state.db-wal": row(key) }))).encryptedSecret;
    assert.ok(await encrypted("/registry/secrets/default/one"));
    assert.equal(await encrypted("/registry/configmaps/default/one"), undefined);
  });

  it("keeps no readable copy while it works, and none at all afterwards", async () => {
    const used = await withScratch(async (scratch) => {
      await readBackupFile(fileOf(zipped), scratch);
      const copies = readdirSync(scratch).map((name) => readFileSync(join(scratch, name)));
      assert.ok(snapshot.includes("in-the-clear") && copies.length > 0);
      for (const copy of copies) assert.ok(!copy.includes("in-the-clear") && !copy.equals(zipped));
      return scratch;
    });
    assert.ok(!existsSync(used));
  });
});
