import { K3spanError } from "../../../core/errors";
import { manifestStackName } from "../../../core/state/names";
import type { Context } from "../../context";
import { describeNote, findableOrphans, strandedResources } from "../../engine/interrupted";
import type { LockHolder } from "../../engine/lock-note";
import { describeHolders, lockNoteOf } from "../../engine/locks";
import { deleteOrphans } from "../../engine/recovery";
import { stackType } from "../../engine/state";
import { withWorkspace } from "../../engine/workspace";
import { type ClusterOptions, type DryRunOptions, existingCluster } from "./clusters";
import { setsOf } from "../workloads/manifest-sets";

export interface UnlockOptions extends ClusterOptions, DryRunOptions {}

export interface UnlockResult {
  readonly clusterName: string;
  /** The locks of the cluster and of its manifest sets. Pulumi Cloud names no holder. */
  readonly locks: { readonly stack: string; readonly holders: LockHolder[] }[];
  /** Cloud resources that a killed update was making, and that are no longer warned of. */
  readonly forgotten: string[];
  readonly dryRun: boolean;
}

export function unlock(
  context: Context,
  { cluster, dryRun = false }: UnlockOptions,
): Promise<UnlockResult> {
  return withWorkspace(context, async (workspace) => {
    const state = await existingCluster(workspace, cluster);
    const sets = setsOf(cluster, await workspace.stackNames());
    const locks: UnlockResult["locks"] = [];
    for (const stack of [cluster, ...sets.map((name) => manifestStackName(cluster, name))]) {
      const holders = await workspace.lockHolders(stack);
      if (holders?.some((holder) => lockNoteOf(context, stack).isRunning(holder))) {
        throw new K3spanError(
          "busy",
          `${stack} is locked by ${describeHolders(holders)}, which is still running. Wait for it, or end it.`,
        );
      }
      if (!holders) continue;
      locks.push({ stack, holders });
      if (!dryRun) await workspace.unlock(stack);
    }

    const orphans = findableOrphans(state);
    const isSwept = dryRun || (await deleteOrphans(workspace, cluster, state));
    // One who came for a lock may only lack the clouds' credentials. The next change tries again.
    if (!isSwept && locks.length > 0) return { clusterName: cluster, locks, forgotten: [], dryRun };
    const forgotten = [
      ...strandedResources(state).map(({ resource }) => resource),
      ...(isSwept ? [] : orphans.map(describeNote)),
    ];
    const root = state.resources.find(({ type }) => type === stackType);
    if (!dryRun && root && forgotten.length + orphans.length > 0)
      await workspace.forgetPending(cluster, root.urn);
    return { clusterName: cluster, locks, forgotten, dryRun };
  });
}
