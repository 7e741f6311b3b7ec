import { type BackupContents, readBackupFile, withScratch } from "../../../core/backup/contents";
import type { StayingNodes } from "../../../core/state/operation";
import { checkFirstServer } from "../../../core/lifecycle/restore-steps";
import { K3spanError } from "../../../core/errors";
import { configText } from "../../../core/k3s/config";
import { resolveUserPath } from "../../../core/paths";
import type { Context } from "../../context";
import { NodeShell } from "../../engine/node-shell";
import { combinedOutcome } from "../../plan";
import {
  checkNodes,
  type Cluster,
  maintain,
  type MaintenanceOptions,
  type MaintenanceResult,
  newHostKeys,
  type Task,
  type TrustOptions,
} from "./maintenance";
import { acceptBackup, configOf, fetchSnapshot } from "./restore-source";
import { rotateToken } from "./rotate";

export interface RestoreOptions extends MaintenanceOptions, TrustOptions {
  /** An archive that `backup` wrote, or a snapshot of k3s's. @default the data of the first server that stays */
  readonly file?: string | undefined;
  /** In the place of `file`: the name of a snapshot in the bucket of `etcd-s3-bucket`, or true for its newest. */
  readonly fromS3?: string | true | undefined;
  /** The servers' token when a snapshot was taken, if this cluster never had it. @default $K3S_TOKEN */
  readonly token?: string | undefined;
  /** Nodes that are gone for good. They leave the cluster. */
  readonly without?: readonly string[] | undefined;
}

export async function restore(
  context: Context,
  options: RestoreOptions,
): Promise<MaintenanceResult> {
  if (options.file !== undefined && options.fromS3 !== undefined)
    throw new K3spanError("invalid-input", "Give a file or --from-s3, not both.");
  let revivesToken = false;
  const restored = await withScratch(async (scratch) => {
    const fromFile =
      options.file === undefined
        ? undefined
        : await readBackupFile(resolveUserPath(process.cwd(), options.file), scratch);
    return maintain(context, "restore", options, async (cluster) => {
      const task = await planRestore(context, cluster, options, fromFile, scratch);
      const token = task.operation.kind === "restore" && task.operation.backup?.token;
      // k3s starts only with the token of the backup's time, which may have been retired for a leak.
      revivesToken = cluster.record.memory.formerTokens?.some((it) => it === token) === true;
      return task;
    });
  });
  return revivesToken ? withRotation(context, options, restored) : restored;
}

async function withRotation(
  context: Context,
  options: RestoreOptions,
  restored: MaintenanceResult,
): Promise<MaintenanceResult> {
  try {
    const rotated = await rotateToken(context, options);
    // A preview is of the cluster as it is, which still has the nodes that the restore drops.
    const plan = rotated.plan.filter(({ node }) => !options.without?.includes(node));
    const outcome = combinedOutcome(restored, { plan, skipped: rotated.skipped });
    return { ...rotated, ...outcome, notCleaned: restored.notCleaned };
  } catch (error) {
    if (!(error instanceof K3spanError)) throw error;
    if (restored.dryRun) {
      const step =
        "The restore would end with a rotation of the tokens, which restarts every node. It cannot be previewed until the cluster is restored.";
      context.report({ step, state: "warning" });
      return restored;
    }
    throw new K3spanError(
      error.code,
      `${error.message}\nThe data is restored, but the backup's retired token may still be valid. Run "k3span rotate-token".`,
    );
  }
}

async function planRestore(
  context: Context,
  cluster: Cluster,
  options: RestoreOptions,
  fromFile: BackupContents | undefined,
  scratch: string,
): Promise<Task> {
  const { fromS3, without = [] } = options;
  const { state, record } = cluster;
  checkNodes(
    cluster,
    without.filter((name) => !state.nodes.includes(name) && !record.removed.includes(name)),
  );
  const nodes = cluster.nodes.filter((name) => !without.includes(name));
  const hostKeys = await newHostKeys(context, cluster, nodes, options);
  const server = firstServer(context, cluster, nodes, hostKeys);
  checkDatastore(cluster, server, (fromFile ?? fromS3) !== undefined);

  const target = { context, record, server };
  const contents = fromS3 === undefined ? fromFile : await fetchSnapshot(target, fromS3, scratch);
  const backup = contents && (await acceptBackup(target, contents, options.token));
  await checkFirstServer(server, backup);
  return {
    operation: {
      kind: "restore",
      backup,
      staying: stayingNodes(context, cluster, nodes),
      hostKeys,
    },
    remove: without,
    force: true,
  };
}

/** The server that is restored, and that the others join. */
function firstServer(
  context: Context,
  { state, record: { memory } }: Cluster,
  nodes: readonly string[],
  hostKeys: Readonly<Record<string, string>>,
): NodeShell {
  const servers = nodes.filter((name) => memory.nodes[name]?.role !== "worker");
  const name = servers.find((it) => it === memory.front) ?? servers[0];
  if (name === undefined)
    throw new K3spanError("refused", "--without leaves no server to restore. Keep one.");
  const { connection, data } = NodeShell.of(context, state, name);
  const hostKey = hostKeys[name] ?? connection.hostKey;
  return new NodeShell(context, name, { ...connection, hostKey }, data);
}

function checkDatastore({ record }: Cluster, server: NodeShell, hasBackup: boolean): void {
  if (configText(configOf(server), "datastore-endpoint")) {
    throw new K3spanError(
      "refused",
      'This cluster keeps its data at datastore-endpoint. Restore that with its own tools, and run "k3span repair".',
    );
  }
  if (hasBackup || record.memory.etcd) return;
  throw new K3spanError(
    "refused",
    `Node ${server.node} keeps its data in SQLite, which has no quorum to recover. Give a backup, or run "k3span repair".`,
  );
}

function stayingNodes(context: Context, { state }: Cluster, nodes: string[]): StayingNodes {
  const providerIdOf = (name: string): string | undefined =>
    /(?:^|,)provider-id=([^,]+)/.exec(
      configText(configOf(NodeShell.of(context, state, name)), "kubelet-arg") ?? "",
    )?.[1];
  return Object.fromEntries(nodes.map((name) => [name, { providerId: providerIdOf(name) }]));
}
