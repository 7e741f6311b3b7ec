import pLimit from "p-limit";
import { deferred } from "../promises";

export interface Slot {
  /** Resolves when the node may be disturbed, and never if one that must go before it has failed. */
  readonly begins: Promise<void>;
  readonly end: () => void;
}

/** `rolling` takes a worker out of service. `joining` starts one that serves nothing yet. */
export type WorkerNeed = "rolling" | "joining" | "none";

export interface RolloutOptions {
  /** A number of workers, or a percentage of them such as "25%". */
  readonly maxUnavailable: number | string;
  /** Whether workers that join wait until the first of them is through. */
  readonly hasCanary?: boolean | undefined;
}

/**
 * Says who goes next, and does no work: servers one at a time, and then workers a few at a time.
 * It orders them by promises. `dependsOn` would stay in state, and keep an update from targeting one worker.
 */
export class Rollout {
  private readonly servers: { ended: Promise<void>; isJoining: Promise<boolean> }[] = [];
  private workers = 0;
  /** Resolves once the workers so far have said what they need, so that they go in their order. */
  private queue: Promise<unknown> = Promise.resolve();
  private lanes: pLimit.Limit | undefined;
  private canary: Promise<void> | undefined;

  constructor(private readonly options: RolloutOptions) {}

  /** @param isJoining whether it is a new server, which new workers can do without */
  serverSlot(isJoining: Promise<boolean>): Slot {
    const { promise: ended, resolve: end } = deferred<void>();
    const begins = this.servers.at(-1)?.ended ?? Promise.resolve();
    this.servers.push({ ended: begins.then(() => ended), isJoining });
    return { begins, end };
  }

  workerSlot(need: Promise<WorkerNeed>): Slot {
    const { promise: ended, resolve: end } = deferred<void>();
    this.workers++;
    const isNext = (this.queue = Promise.all([this.queue, need]).then(() => undefined));
    const begins = need.then(async (kind) => {
      if (kind === "rolling") {
        await isNext;
        await this.servers.at(-1)?.ended;
        return this.takeLane(ended);
      }
      await this.runningServers();
      if (kind !== "joining" || !this.options.hasCanary) return;
      if (this.canary) await this.canary;
      else this.canary = ended;
    });
    return { begins, end };
  }

  private async runningServers(): Promise<void> {
    for (const { ended, isJoining } of this.servers) if (!(await isJoining)) await ended;
  }

  private takeLane(ended: Promise<void>): Promise<void> {
    const lanes = (this.lanes ??= pLimit(laneCount(this.options.maxUnavailable, this.workers)));
    return new Promise((begin) => {
      void lanes(() => {
        begin();
        return ended;
      });
    });
  }
}

/** A percentage is rounded down, as Kubernetes does, but never to none. */
export function laneCount(maxUnavailable: number | string, workers: number): number {
  if (typeof maxUnavailable === "number") return maxUnavailable;
  return Math.max(1, Math.floor((workers * parseFloat(maxUnavailable)) / 100));
}
