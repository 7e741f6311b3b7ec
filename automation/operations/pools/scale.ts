import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../../../core/errors";
import { planResize, type Resize } from "../../../core/pools/resize";
import { poolStates, type PoolState } from "../../../core/pools/provider";
import { type Snapshot, takeSnapshot } from "../../../core/pools/snapshot";
import { parse } from "../../../core/spec/parse";
import { wholeNumber } from "../../../core/values/schemas";
import type { Context } from "../../context";
import type { DataLossOptions, ForceOptions, NotCleaned } from "../../engine/force";
import { combinedOutcome, type NodeOutcome } from "../../plan";
import {
  type ClusterOptions,
  type ClusterSummary,
  type DryRunOptions,
  summarize,
} from "../cluster/clusters";
import { withApiOf } from "./pool-api";
import { StackPools } from "./stack-pools";

export interface ScaleOptions extends ClusterOptions, DryRunOptions, ForceOptions, DataLossOptions {
  readonly pool: string;
  /** How many members it is to have, from its `min` to its `max`. */
  readonly size: number | string;
}

export interface ScaleResult extends ClusterSummary, NodeOutcome {
  readonly pool: string;
  readonly size: number;
  readonly added: string[];
  readonly removed: string[];
  /** With `force`: the hosts that could not be cleaned. */
  readonly notCleaned: NotCleaned[];
  readonly dryRun: boolean;
}

export async function scale(context: Context, options: ScaleOptions): Promise<ScaleResult> {
  const { cluster, pool, force, allowDataLoss, dryRun = false } = options;
  const size = parse(wholeNumber(0, 1000), options.size, "The size");
  let result: ScaleResult = {
    ...{ ...summarize(cluster), pool, size, dryRun },
    ...{ added: [], removed: [], notCleaned: [], plan: [], skipped: [] },
  };
  const include = (step: ClusterSummary & NodeOutcome, more: Partial<ScaleResult>): void => {
    result = { ...result, ...summarize(cluster, step), ...combinedOutcome(result, step), ...more };
  };

  /** Whether the pool has its size now. */
  async function attempt(): Promise<boolean> {
    const pools = await StackPools.read(context, cluster, { force, allowDataLoss, dryRun });
    result = { ...result, ...summarize(cluster, pools.outputs) };
    const { add, remove } = await planFor(context, pools, pool, size);
    // Removals first, so that the pool never has more machines than its max.
    if (remove.length > 0) {
      const step = await pools.delete(remove);
      const removed = [...result.removed, ...step.removed];
      include(step, { removed, notCleaned: [...result.notCleaned, ...step.notCleaned] });
      if (!dryRun) return add.length === 0;
    }
    if (add.length > 0) {
      const step = await pools.increase(add);
      include(step, { added: step.added });
    }
    return true;
  }

  const deadline = Date.now() + context.lockTimeout * 1000;
  for (;;) {
    try {
      if (await attempt()) return result;
    } catch (error) {
      // Another caller has changed the pool meanwhile.
      if ((error as K3spanError).code !== "busy" || Date.now() >= deadline) throw error;
      await sleep(1000, null, { signal: context.signal });
    }
  }
}

async function planFor(
  context: Context,
  pools: StackPools,
  name: string,
  size: number,
): Promise<Resize> {
  const { min, max } = pools.pool(name);
  if (size < min || size > max) {
    const key = size < min ? "min" : "max";
    throw new K3spanError(
      "refused",
      `Pool ${name} takes ${min} to ${max} members, and not ${size}. Change its ${key} in the stack file, and run "k3span up".`,
    );
  }
  const pool = poolStates(pools).find((it) => it.name === name) as PoolState;
  const isGrowing = size > pool.running.length;
  const [cluster, silent] = await Promise.all([
    pool.running.length > 0 ? snapshotOf(context, pools, pool) : undefined,
    isGrowing ? pools.silent([...pool.unfinished, ...pool.vacancies]) : [],
  ]);
  return planResize(pool, size, { cluster, silent: new Set(silent), now: Date.now() });
}

/** The update itself needs only SSH, and guards local volumes in any case. */
async function snapshotOf(
  context: Context,
  pools: StackPools,
  { running }: PoolState,
): Promise<Snapshot | undefined> {
  try {
    return await withApiOf(context, pools, (api) => takeSnapshot(api, running));
  } catch (error) {
    if (!(error instanceof K3spanError)) throw error;
    context.report({
      step: `Members are chosen by their names alone. ${error.message}`,
      state: "warning",
    });
    return undefined;
  }
}
