// Archives that version 0.1.0 wrote of one lab server, "old", with etcd and private reach, in this order:
// - plain: with the Secret "plain", and a ConfigMap that only looks encrypted;
// - encrypted-later: after secrets-encryption was switched on, with the Secret "hidden". Its key is
//   encryption-config.json, which is neither in the archive nor in the datastore;
// - rotated: after a rotation from the first token to the second, which saved that key.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { checkout } from "../support/files.mjs";

export const oldRelease = "v1.34.3+k3s1";
export const oldTokens = ["the-first-token", "the-second-token"];
export const oldKeyFile = join(checkout, "tests/compat/backups/encryption-config.json");

export const oldBackup = (name) => join(checkout, "tests/compat/backups", `${name}.tar.gz`);

/** As k3s wrote it. */
export const oldSnapshot = (name) =>
  execFileSync("tar", ["-xzOf", oldBackup(name), "./snapshot"], { maxBuffer: Infinity });
