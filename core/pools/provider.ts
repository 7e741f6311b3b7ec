// The pools as the autoscaler sees and changes them. The five verbs are those of cluster-autoscaler's
// external provider: NodeGroups, NodeGroupTargetSize, NodeGroupNodes, NodeGroupIncreaseSize and
// NodeGroupDeleteNodes.
import type { Blueprint } from "./templates";

export interface Group {
  readonly name: string;
  readonly min: number;
  readonly max: number;
  readonly priority: number;
  readonly blueprint: Blueprint;
  /** The names that further members can have, first to last. */
  readonly vacancies: readonly string[];
}

export interface Instance {
  readonly name: string;
  /** `unfinished` after an add or a removal that failed, was killed or is still running. */
  readonly state: "running" | "unfinished";
}

/** Its answers are of one moment. A change rejects as `busy` if the pools have changed since. */
export interface PoolProvider {
  /** From the highest priority down. */
  groups(): Group[];
  /** Unfinished members count, since they may have a machine. */
  size(group: string): number;
  instances(group: string): Instance[];
  /** Adds these members, or finishes adding them, in one update. */
  increase(members: readonly string[]): Promise<unknown>;
  /** Drains and removes these members in one update. `lostVolumes` went with their machines. */
  delete(members: readonly string[], lostVolumes?: readonly string[]): Promise<unknown>;
}

/** A group with its members, as plain data. */
export interface PoolState extends Group {
  readonly size: number;
  readonly running: readonly string[];
  readonly unfinished: readonly string[];
}

export function poolStates(provider: PoolProvider): PoolState[] {
  return provider.groups().map((group) => {
    const instances = provider.instances(group.name);
    const those = (wanted: Instance["state"]): string[] =>
      instances.filter(({ state }) => state === wanted).map(({ name }) => name);
    const size = provider.size(group.name);
    return { ...group, size, running: those("running"), unfinished: those("unfinished") };
  });
}
