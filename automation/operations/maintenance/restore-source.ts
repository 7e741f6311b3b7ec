// Gets the backup for a restore, and refuses one that the cluster could not start from.
import { parse } from "yaml";
import { type BackupContents, readSnapshotStream } from "../../../core/backup/contents";
import { type BootstrapData, openBootstrap, opensSecret } from "../../../core/backup/secrets";
import { settingDifferences } from "../../../core/backup/settings";
import type { Backup } from "../../../core/state/operation";
import { K3spanError, type Problem, problemsError } from "../../../core/errors";
import { tokenPassword } from "../../../core/k3s/config";
import { encryptionIn, requestedEncryption } from "../../../core/lifecycle/encryption";
import { scriptResult } from "../../../core/host/script";
import { checkUpgrade } from "../../../core/k3s/versions";
import type { K3sConfig } from "../../../core/spec/schema";
import type { RemoteShell } from "../../../core/host/runner";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import { download } from "../../engine/download";

/** The cluster that is restored into, with its first server. */
export interface Target {
  readonly context: Context;
  readonly record: ClusterRecord;
  readonly server: RemoteShell;
}

/** The config.yaml that a node was last given. */
export function configOf(node: RemoteShell): K3sConfig {
  return (parse(String(node.data.config ?? "")) ?? {}) as K3sConfig;
}

/** @param name a snapshot's name or URL, or true for the newest */
export async function fetchSnapshot(
  { context, server }: Target,
  name: string | true,
  scratch: string,
): Promise<BackupContents> {
  // Only this needs AWS's SDK, which is slow to load.
  const { Bucket } = await import("../../../core/backup/bucket.js");
  const bucket = new Bucket({
    config: configOf(server),
    serviceEnvironment: String(server.data.environment ?? ""),
    env: { ...process.env, ...context.env },
    fetch: (data) => download(server, "restore", "fetch", { data, timeLimit: data.s3_limit + 60 }),
  });
  const names = await bucket.snapshotNames();
  const chosen =
    name === true ? names.at(-1) : names.find((it) => [it, bucket.location + it].includes(name));
  if (chosen === undefined) {
    const newest = names.slice(-5).reverse().join(", ");
    throw new K3spanError(
      "not-found",
      `${bucket.location} has no snapshot${newest ? ` ${name}. Its newest are ${newest}` : ""}.`,
    );
  }
  const source = bucket.location + chosen;
  const step = { node: server.node, step: `fetching ${source}` };
  context.report({ ...step, state: "started" });
  try {
    const contents = await readSnapshotStream(source, bucket.snapshot(chosen), scratch);
    context.report({ ...step, state: "done" });
    return contents;
  } catch (error) {
    context.report({ ...step, state: "failed" });
    throw error;
  }
}

export async function acceptBackup(
  target: Target,
  contents: BackupContents,
  givenToken: string | undefined,
): Promise<Backup> {
  const { source, etcd, copy, bytes, release, settings, encryptedSecret } = contents;
  const { file, memory } = target.record;
  if (release) checkUpgrade(release, memory.version.release, `${source} is of k3s ${release}`);
  if (!etcd && memory.etcd) {
    throw new K3spanError(
      "refused",
      `${source} is of SQLite, and this cluster has etcd. Restore it to a cluster with one server and no ha, and add the others then.`,
    );
  }
  const { token, bootstrap } = findToken(target, contents, givenToken);
  if ((file.k3s?.token ?? token) !== token) {
    throw new K3spanError(
      "refused",
      'The backup brings its own token. Delete k3s.token from the stack\'s file, and run "k3span up" first.',
    );
  }
  const encrypted = encryptedSecret !== undefined || encryptionIn(settings) === true;
  checkSettings(target, contents, encrypted);
  const encryptionConfig = await findSecretsKey(target, contents, bootstrap);
  return { file: copy.file, key: copy.key, bytes, token, etcd, encrypted, encryptionConfig };
}

/** k3s itself finds out that a token is wrong only once it has replaced the data. */
function findToken(
  { context, record: { memory } }: Target,
  contents: BackupContents,
  given: string | undefined,
): { token: string; bootstrap?: BootstrapData } {
  if (contents.bootstrap === undefined) return { token: contents.token ?? "" };
  const fromEnvironment = context.env.K3S_TOKEN ?? process.env.K3S_TOKEN;
  const known = [
    contents.token,
    given,
    fromEnvironment,
    memory.token,
    ...(memory.formerTokens ?? []),
  ];
  for (const token of known.flatMap((it) => (it ? tokenPassword(it.trim()) : []))) {
    const bootstrap = openBootstrap(contents.bootstrap, token);
    if (bootstrap) return { token, bootstrap };
  }
  throw new K3spanError(
    "refused",
    `${contents.source} opens with no token that this cluster has had${(given ?? fromEnvironment) ? ", nor with the one given" : ""}. ` +
      "Give the servers' token of its time with --token-file, or in K3S_TOKEN.",
  );
}

function checkSettings(
  { context, record, server }: Target,
  { source, settings }: BackupContents,
  encrypted: boolean,
): void {
  const differences = settings ? settingDifferences(settings, configOf(server)) : [];
  // Where the user's config does not say, the cluster follows the backup.
  const wanted = requestedEncryption(combinedSpec(record)) ?? encrypted;
  if (wanted !== encrypted) {
    const [inBackup, inCluster] = [String(encrypted), String(wanted)];
    differences.push({ key: "secrets-encryption", inBackup, inCluster, isFatal: true });
  }
  const problems: Problem[] = [];
  for (const { key, inBackup, inCluster, isFatal } of differences) {
    const note = ["flannel-backend", "flannel-external-ip"].includes(key) ? " (reach sets it)" : "";
    const message = `is ${inBackup} in the backup, and ${inCluster} in this cluster${note}`;
    if (isFatal) problems.push({ path: `k3s.config.${key}`, message });
    else context.report({ step: `k3s.config.${key} ${message}.`, state: "warning" });
  }
  if (problems.length === 0) return;
  const heading = `${source} needs other settings. Restore it into a cluster that was built with the backup's`;
  throw problemsError("refused", heading, problems);
}

/** A key that k3s made after the cluster's first start is not in the datastore. */
async function findSecretsKey(
  { server }: Target,
  { source, encryptedSecret, encryptionConfig }: BackupContents,
  bootstrap: BootstrapData | undefined,
): Promise<string | undefined> {
  if (encryptionConfig || !encryptedSecret || bootstrap?.EncryptionConfig) return encryptionConfig;
  const onHost = (await server.run("restore", "keys"))
    .split("\n")
    .flatMap((line) => scriptResult(line, "key") ?? [])
    .map((encoded) => Buffer.from(encoded, "base64").toString())
    .find((key) => opensSecret(key, encryptedSecret));
  // SQLite's bootstrap data is not read, and most often has the key.
  if (onHost || !bootstrap) return onHost;
  throw new K3spanError(
    "refused",
    `${source} has encrypted Secrets but not their key, and node ${server.node} does not have it either. ` +
      `Put the old server's cred/encryption-config.json in a folder under ${server.data.data_dir}/server there, as old/cred/encryption-config.json.`,
  );
}
