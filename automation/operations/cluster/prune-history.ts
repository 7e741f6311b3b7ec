import { K3spanError, maskSecrets, messageOf } from "../../../core/errors";
import type { Context } from "../../context";
import { keptUpdates, type PrunedStack, pruneStacks } from "../../engine/history";
import { clusterOfStack } from "../../engine/locks";
import { withWorkspace } from "../../engine/workspace";
import { checkClusterName, type DryRunOptions, noSuchCluster } from "./clusters";

export interface PruneHistoryOptions extends DryRunOptions {
  /** With its manifest sets. @default every cluster of the backend */
  readonly cluster?: string | undefined;
  /** How many updates each stack keeps. @default 10 */
  readonly keep?: number | undefined;
}

export interface PruneHistoryResult {
  readonly stacks: PrunedStack[];
  readonly dryRun: boolean;
}

export async function pruneHistory(
  context: Context,
  { cluster, keep = keptUpdates, dryRun = false }: PruneHistoryOptions,
): Promise<PruneHistoryResult> {
  if (!Number.isInteger(keep) || keep < 1)
    throw new K3spanError("invalid-input", `keep: expected 1 or more updates, not ${keep}.`);
  if (cluster !== undefined) checkClusterName(cluster);
  const all = await withWorkspace(context, (workspace) => workspace.stackNames());
  const stacks = all.filter((it) => cluster === undefined || clusterOfStack(it) === cluster);
  if (cluster !== undefined && stacks.length === 0) throw noSuchCluster(context, cluster, all);

  const { env, secretEnv } = context.backend;
  const pulumiEnv = { ...process.env, ...context.env, ...env, ...secretEnv };
  try {
    return { stacks: await pruneStacks(pulumiEnv, stacks, { keep, dryRun }), dryRun };
  } catch (error) {
    if (error instanceof K3spanError) throw error;
    const cause = maskSecrets(messageOf(error), Object.values(secretEnv));
    throw new K3spanError("engine", `The backend's history could not be pruned: ${cause}`);
  }
}
