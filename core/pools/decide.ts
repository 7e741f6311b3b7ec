// The autoscaler's decision, as a pure function. It names at most one update.
import { filterEntries } from "../objects";
import { planGrowth } from "./growth";
import { Keepers } from "./keepers";
import { isRecent, type Memory } from "./memory";
import type { Pod } from "./pod";
import { downMembers, planRepairs } from "./repairs";
import { roomsOf } from "./room";
import { planShrinking } from "./shrinking";
import type { Action, Situation, Unplaced, Verdict } from "./situation";
import { templatesFrom } from "./templates";
import { triage } from "./waiting";

export interface Outcome {
  readonly action: Action | undefined;
  readonly unplaced: readonly Unplaced[];
  /** Waiting pods that are left to the scheduler for now. */
  readonly deferred: readonly Pod[];
  /** Members that might have been expected to go. */
  readonly kept: readonly Verdict[];
  /** The pools on clouds that might have grown, had their size been known. */
  readonly unsized: readonly string[];
  /** Why no pool grows or shrinks at all. */
  readonly hold: string | undefined;
  /** For the next decision. */
  readonly memory: Memory;
}

/** A server finishes a killed removal by itself. A Node that is still there after this long is staying. */
const leavingLimit = 3_600_000;

export function decide(given: Situation): Outcome {
  const situation = { ...given, memory: withObservations(given) };
  const keepers = new Keepers(situation.cluster, situation.now);
  const repairs = planRepairs(situation, keepers);
  const [repair] = repairs.actions;
  if (repairs.outage) {
    const memory = { ...situation.memory, unneeded: {} };
    return {
      action: repair,
      unplaced: [],
      deferred: [],
      unsized: [],
      kept: repairs.kept,
      hold: repairs.outage,
      memory,
    };
  }

  const rooms = roomsOf(situation.cluster);
  const { needy, unplaced, deferred, watched, givenUp } = triage(situation, rooms);
  const { additions, unplaced: unfit, unsized } = planGrowth(situation, needy);
  const { removals, kept, unneeded } = planShrinking(situation, rooms, keepers);
  const changes: Action[] = [
    { kind: "grow", members: additions },
    { kind: "shrink", members: removals },
  ];
  return {
    action: repair ?? changes.find(({ members }) => members.length > 0),
    // A repair may make room in a pool.
    unplaced: repair ? [] : [...unplaced, ...unfit],
    kept: [...repairs.kept, ...kept],
    deferred,
    unsized: repair ? [] : unsized,
    hold: undefined,
    memory: { ...situation.memory, watched, givenUp, unneeded },
  };
}

/** Notes what members are like and which are down, and forgets what no longer matters. */
function withObservations({
  now,
  pools,
  cluster,
  memory,
}: Pick<Situation, "now" | "pools" | "cluster" | "memory">): Memory {
  const nodes = new Map(cluster.nodes.map((node) => [node.name, node]));
  const members = new Set(pools.flatMap(({ running, unfinished }) => [...running, ...unfinished]));
  const isOfPool = <T>(_: T, key: string): boolean =>
    pools.some(({ name }) => name === key.split("/")[0]);

  const seen = filterEntries(memory.seen, isOfPool);
  for (const pool of pools) {
    const ready = pool.running.flatMap((name) => nodes.get(name) ?? []).filter((it) => it.isReady);
    // A cloud's members are alike, and the oldest has had the time to announce its devices.
    for (const node of pool.blueprint.machine ? ready.slice(0, 1) : ready)
      Object.assign(seen, templatesFrom(pool, node));
  }
  const down = downMembers({ pools, cluster }).map((it) => [it, memory.down[it] ?? now] as const);
  return {
    ...memory,
    seen,
    down: Object.fromEntries(down),
    advertised: filterEntries(memory.advertised, isOfPool),
    failedPools: filterEntries(
      memory.failedPools,
      (it, key) => isOfPool(it, key) && isRecent(it, now),
    ),
    failedRemovals: filterEntries(
      memory.failedRemovals,
      (it, key) => members.has(key) && isRecent(it, now),
    ),
    leaving: filterEntries(
      memory.leaving,
      (since, key) => members.has(key) && (!nodes.has(key) || now - since < leavingLimit),
    ),
  };
}
