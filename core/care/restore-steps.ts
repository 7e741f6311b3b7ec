// What a restore does on each node, around its Commands.
import type { RemoteShell } from "../ssh/remote-shell";
import type { Operation } from "./operation";

export type Restore = Extract<Operation, { kind: "restore" }>;

/** Resolves when every node has named the same purpose. */
type Meet = (purpose: string) => Promise<void>;

/** Nothing is stopped until every host has answered, and no old server may meet the new one. */
export async function stopForRestore(
  shell: RemoteShell,
  { backup }: Restore,
  isFirstServer: boolean,
  meet: Meet,
): Promise<void> {
  await shell.run("host", "claimable");
  await meet("all answer");
  await shell.run("care", "stand-down", { data: { keep_data: isFirstServer && !backup } });
  await meet("all stopped");
}

/** On the first server, before it starts. */
export async function restoreDatastore(shell: RemoteShell, { backup }: Restore): Promise<void> {
  const upload = backup && (await shell.upload(backup.file));
  await shell.run("backup", "restore", { data: { upload } });
}

/** On the first server, once it runs and before the others join it. */
export async function prepareForRejoins(shell: RemoteShell, _restore: Restore): Promise<void> {
  await shell.run("cluster", "forget-others");
}
