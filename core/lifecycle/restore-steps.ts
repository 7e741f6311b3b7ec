// What a restore does on each node, around its Commands.
import { Readable } from "node:stream";
import { createGzip } from "node:zlib";
import pLimit from "p-limit";
import { unsealed } from "../backup/sealed-copy";
import { type ScriptData, scriptResult } from "../host/script";
import type { RemoteShell } from "../host/runner";
import type { Backup, Operation } from "../state/operation";
import { nodeChanges, type StoredNode } from "./restored-nodes";

export type Restore = Extract<Operation, { kind: "restore" }>;

/** Changes nothing, so a dry run asks too. */
export async function checkFirstServer(
  shell: RemoteShell,
  backup: Backup | undefined,
): Promise<void> {
  await shell.run("restore", "check", { data: describe(backup) });
}

/**
 * Nothing is stopped until every host has answered and the backup has arrived, and no old server
 * may meet the new one. So this comes before any node's plan.
 */
export async function stopForRestore(
  firstServer: RemoteShell,
  others: readonly RemoteShell[],
  { backup }: Restore,
): Promise<void> {
  const limit = pLimit(32);
  const onEach = (work: (shell: RemoteShell) => Promise<unknown>): Promise<unknown> =>
    Promise.all([firstServer, ...others].map((shell) => limit(work, shell)));
  await onEach((shell) => shell.run("host", "claimable"));
  await checkFirstServer(firstServer, backup);
  if (backup) await stage(firstServer, backup);
  await onEach((shell) => stopNode(shell, shell === firstServer && !backup));
}

/** Stops k3s and its pods, and unless `keepsData` puts aside all that ties the host to the old data. */
export async function stopNode(shell: RemoteShell, keepsData: boolean): Promise<void> {
  await shell.run("restore", "stop", { data: { keep_data: keepsData } });
}

/** On the first server, before it starts. */
export async function restoreDatastore(shell: RemoteShell, { backup }: Restore): Promise<void> {
  const data = { ...describe(backup), encryption_config: backup?.encryptionConfig };
  await shell.run("restore", "load", { data, timeLimit: 0 });
}

/** On the first server, once it runs and before the others join it. */
export async function prepareForRejoins(shell: RemoteShell, { staying }: Restore): Promise<void> {
  const listed = scriptResult(await shell.run("restore", "nodes"), "nodes") ?? "";
  const { items } = JSON.parse(Buffer.from(listed, "base64").toString()) as { items: StoredNode[] };
  await shell.run("restore", "ready-nodes", { data: nodeChanges(items, staying, shell.node) });
}

async function stage(shell: RemoteShell, backup: Backup): Promise<void> {
  const content = Readable.from(unsealed(backup));
  // An archive is compressed already.
  const upload = await shell.upload(backup.etcd ? content.pipe(createGzip()) : content);
  await shell.run("restore", "stage", { data: { upload } });
}

function describe(backup: Backup | undefined): ScriptData {
  if (!backup) return { backup: "none" };
  return { backup: backup.etcd ? "etcd" : "sqlite", kilobytes: Math.ceil(backup.bytes / 1024) };
}
