import { K3spanError, messageOf } from "../../../core/errors";
import { StateFiles } from "../../../core/state/state-files";
import type { Context } from "../../context";
import {
  findDamage,
  findDamagedHistory,
  refuseBeyondRepair,
  repair,
  type Repair,
  stacksIn,
} from "../../engine/damage";
import { clusterOfStack } from "../../engine/locks";
import {
  checkClusterName,
  type ClusterOptions,
  type DryRunOptions,
  noSuchCluster,
} from "./clusters";

export interface RecoverStateOptions extends ClusterOptions, DryRunOptions {}

export interface RecoverStateResult {
  readonly clusterName: string;
  /** In the files of the cluster and of its manifest sets. Empty if all are whole. */
  readonly repairs: Repair[];
  readonly dryRun: boolean;
}

/** Changes no file that is whole, and so needs neither the lock nor the passphrase. */
export function recoverState(
  context: Context,
  { cluster, dryRun = false }: RecoverStateOptions,
): RecoverStateResult {
  checkClusterName(cluster);
  const root = context.backend.folder;
  if (root === undefined) {
    throw new K3spanError(
      "refused",
      "Only a state in files can be cut short. This backend saves each one whole, or not at all.",
    );
  }
  const all = stacksIn(root);
  const stacks = all.filter((stack) => clusterOfStack(stack) === cluster);
  if (stacks.length === 0) throw noSuchCluster(context, cluster, all);

  const repairs = stacks.flatMap((stack) => {
    const files = new StateFiles(root, stack);
    const found = [...findDamage(files), ...findDamagedHistory(files)];
    refuseBeyondRepair(files, found);
    for (const each of dryRun ? [] : found) {
      try {
        repair(files, each);
      } catch (error) {
        throw new K3spanError("engine", `${each.file} could not be mended: ${messageOf(error)}`);
      }
    }
    return found;
  });
  // A dry run finds the backend's own files with each stack.
  const distinct = new Map(repairs.map((each) => [each.file, each]));
  return { clusterName: cluster, repairs: [...distinct.values()], dryRun };
}
