// What a decision goes by, and what it consists of.
import type { Memory } from "./memory";
import type { Pod } from "./pod";
import type { PoolState } from "./provider";
import type { Snapshot } from "./snapshot";

export interface Situation {
  /** In milliseconds since 1970. */
  readonly now: number;
  /** From the highest priority down. */
  readonly pools: readonly PoolState[];
  readonly cluster: Snapshot;
  readonly memory: Memory;
  /** Members whose cloud says that it no longer has their machine. */
  readonly vanished: ReadonlySet<string>;
  /** Vacancies whose host does not answer. */
  readonly silent: ReadonlySet<string>;
  /** In milliseconds: how long a member must be unneeded, and the last growth be past, before it goes. */
  readonly scaleDownAfter: number;
}

/** A member that comes, goes or stays, and why. */
export interface Verdict {
  readonly pool: string;
  readonly node: string;
  readonly reason: string;
}

export interface Addition extends Verdict {
  /** The waiting pods that it is for. */
  readonly pods: readonly Pod[];
}

export interface Removal extends Verdict {
  /** Whether its machine has gone already, with all that was on it. */
  readonly isGone?: boolean | undefined;
}

/** One update. */
export type Action =
  | { readonly kind: "grow"; readonly members: readonly Addition[] }
  | { readonly kind: "shrink" | "retire" | "clean-up"; readonly members: readonly Removal[] };

/** A waiting pod for which no pool grows. */
export interface Unplaced {
  readonly pod: Pod;
  readonly reason: string;
}

/** Such as `90s` or `10m`. */
export function timeInWords(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  return seconds > 0 && seconds % 60 === 0 ? `${seconds / 60}m` : `${seconds}s`;
}

/** To the second, as Kubernetes writes it. */
export function momentInWords(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+/, "");
}
