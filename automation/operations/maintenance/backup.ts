import { createWriteStream, existsSync } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { readBackupFile, withScratch } from "../../../core/backup/contents";
import { RemoteShell } from "../../../core/host/runner";
import { firstLive } from "../../../core/lifecycle/servers";
import { K3spanError, messageOf } from "../../../core/errors";
import { resolveUserPath } from "../../../core/paths";
import type { Context } from "../../context";
import { download } from "../../engine/download";
import { NodeShell } from "../../engine/node-shell";
import { withWorkspace } from "../../engine/workspace";
import type { ClusterOptions } from "../cluster/clusters";
import { type Cluster, ownCluster } from "./maintenance";

export interface BackupOptions extends ClusterOptions {
  /** A file that does not exist yet. @default `CLUSTER-TIME.tar.gz` in the current folder */
  readonly file?: string | undefined;
}

export interface BackupResult {
  readonly clusterName: string;
  readonly file: string;
  readonly bytes: number;
  /** The server that it was taken on. */
  readonly node: string;
}

export async function backup(context: Context, options: BackupOptions): Promise<BackupResult> {
  const { cluster } = options;
  const file = newBackupFile(options);
  const server = await liveServer(
    context,
    await withWorkspace(context, (it) => ownCluster(it, cluster)),
  );
  context.report({ node: server.node, step: "saving the datastore", state: "started" });
  await saveBackup(server, file);
  context.report({ node: server.node, step: "saving the datastore", state: "done" });
  return { clusterName: cluster, file, bytes: (await stat(file)).size, node: server.node };
}

export function newBackupFile({ cluster, file: given }: BackupOptions): string {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const file = resolveUserPath(process.cwd(), given ?? `${cluster}-${time}.tar.gz`);
  if (existsSync(file)) throw new K3spanError("invalid-input", `${file} exists. Give a new file.`);
  return file;
}

/** The file appears only once it has been read back whole. */
export async function saveBackup(server: RemoteShell, file: string): Promise<void> {
  const draft = `${file}.${process.pid}.part`;
  try {
    await pipeline(
      download(server, "backup", "save", { timeLimit: 3600 }),
      createWriteStream(draft, { mode: 0o600, flags: "wx" }),
    );
    await withScratch((scratch) => readBackupFile(draft, scratch));
    await rename(draft, file);
  } catch (error) {
    await rm(draft, { force: true });
    throw error instanceof K3spanError
      ? error
      : new K3spanError("invalid-input", `${file}: ${messageOf(error)}`);
  }
}

async function liveServer(context: Context, { state, record, nodes }: Cluster): Promise<NodeShell> {
  const servers = nodes.filter((name) => record.memory.nodes[name]?.role !== "worker");
  const { live, down } = await firstLive(
    servers.map((name) => ({ name })),
    ({ name }) => NodeShell.of(context, state, name),
  );
  if (live) return live;
  const reasons = down.map(({ reason }) => reason);
  throw new K3spanError("unreachable", ["No server can give a backup.", ...reasons].join("\n"));
}
