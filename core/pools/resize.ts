// Which members come and go when a pool is given a size by hand.
import { Keepers } from "./keepers";
import type { PoolState } from "./provider";
import type { Snapshot } from "./snapshot";

export interface Resize {
  readonly add: string[];
  readonly remove: string[];
}

interface Circumstances {
  /** Undefined if the API does not answer. */
  readonly cluster: Snapshot | undefined;
  readonly silent: ReadonlySet<string>;
  readonly now: number;
}

export function planResize(
  pool: PoolState,
  size: number,
  { cluster, silent, now }: Circumstances,
): Resize {
  const { running, unfinished, vacancies } = pool;
  const lacking = Math.max(0, size - running.length);
  const newcomers = [...unfinished, ...vacancies]
    .sort((a, b) => Number(silent.has(a)) - Number(silent.has(b)))
    .slice(0, lacking);
  const ranked = cluster ? inOrderOfLeaving(pool, cluster, now) : running.toReversed();
  const surplus = ranked.slice(0, Math.max(0, running.length - size));
  // A removal that was cut short has deleted its Node. Adding it finishes that first.
  const halfRemoved = running.filter(
    (name) => !surplus.includes(name) && cluster?.nodes.every((node) => node.name !== name),
  );
  return {
    add: [...halfRemoved, ...newcomers],
    remove: [...unfinished.filter((name) => !newcomers.includes(name)), ...surplus],
  };
}

/** The least loss first, and among equals the last to have come. */
function inOrderOfLeaving(
  { running, blueprint }: PoolState,
  cluster: Snapshot,
  now: number,
): string[] {
  const keepers = new Keepers(cluster, now);
  const nodes = new Map(cluster.nodes.map((node) => [node.name, node]));
  const rankOf = (name: string): number => {
    const node = nodes.get(name);
    // A host that is away could not be cleaned.
    if (node && !node.isReady && !blueprint.machine) return 4;
    if (keepers.reasonToKeep(name)) return 3;
    return !node ? 0 : node.isReady ? 2 : 1;
  };
  return running
    .toReversed()
    .map((name) => ({ name, rank: rankOf(name), pods: keepers.podsOn(name).length }))
    .sort((a, b) => a.rank - b.rank || a.pods - b.pods)
    .map(({ name }) => name);
}
