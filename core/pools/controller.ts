// One pass of the autoscaler: it looks, decides and acts, until nothing is left to do.
import { K3spanError } from "../errors";
import { filterEntries, mapValues } from "../objects";
import type { Announcer } from "./announcer";
import type { Informant, Inquiries } from "./inquiries";
import type { Kubernetes } from "./kubernetes";
import { afterFailure, type Memory } from "./memory";
import { type PoolProvider, type PoolState, poolStates } from "./provider";
import { type Action, type Addition, momentInWords, type Removal } from "./situation";
import type { Snapshot } from "./snapshot";
import { schedulerPatience } from "./waiting";

/** The pools, as the backend has them at one moment. */
export interface Pools extends PoolProvider, Informant {
  /** Set while another update has begun and not ended: what it is, and what finishes it. */
  readonly unfinishedWork: string | undefined;
  /** Rejects as `busy` while another caller has the stack. */
  refuseIfLocked(): Promise<void>;
}

export interface ControllerOptions {
  readonly readPools: () => Promise<Pools>;
  readonly kubernetes: Kubernetes;
  readonly announcer: Announcer;
  readonly inquiries: Inquiries;
  readonly clock: () => number;
  /** In milliseconds. */
  readonly scaleDownAfter: number;
  readonly dryRun: boolean;
  readonly signal?: AbortSignal | undefined;
}

/** What one action goes by. */
interface Round {
  readonly pools: Pools;
  readonly states: readonly PoolState[];
  readonly cluster: Snapshot;
  readonly memory: Memory;
}

/** A pass that never came to rest would keep `--once` from ending. */
const roundsInPass = 50;

export class Controller {
  /** Whether the last pass left something that is to be looked at again soon. */
  isWatching = false;
  /** A dry run stores nothing, and yet its times must run out. */
  private unsaved: Memory | undefined;

  constructor(private readonly options: ControllerOptions) {}

  /** It rejects, having changed nothing more, when the API or the backend fails or is busy. */
  async pass(): Promise<void> {
    for (let round = 0; round < roundsInPass; round++) {
      this.options.signal?.throwIfAborted();
      if (!(await this.round())) break;
    }
    this.options.announcer.endWait();
  }

  /** Whether it has changed anything. */
  private async round(): Promise<boolean> {
    const { readPools, kubernetes, announcer, inquiries, clock, scaleDownAfter, dryRun } =
      this.options;
    const pools = await readPools();
    if (pools.unfinishedWork) {
      // It may be running still.
      if (!dryRun) await pools.refuseIfLocked();
      // The update of a pool's first or last machine would go on with it, with no one watching.
      throw new K3spanError("busy", pools.unfinishedWork);
    }
    const states = poolStates(pools);
    const members = states.flatMap(({ running, unfinished }) => [...running, ...unfinished]);
    const [cluster, recalled] = await Promise.all([
      kubernetes.snapshot(members),
      this.unsaved ?? kubernetes.recall(),
    ]);
    const now = clock();
    const situation = { now, pools: states, cluster, memory: recalled, scaleDownAfter };
    const outcome = await inquiries.decide(situation, pools);
    const { action, memory } = outcome;
    this.isWatching = Object.values(memory.watched).some(
      (it) => now - it.since < schedulerPatience,
    );
    announcer.outcome(outcome, dryRun ? action : undefined);
    if (dryRun) {
      this.unsaved = memory;
      return false;
    }

    await kubernetes.remember(memory);
    const excuses = outcome.unplaced.map(
      ({ pod, reason }) => [pod, `No pool grows for it: ${reason}`] as const,
    );
    await announcer.events(kubernetes, "NotTriggerScaleUp", excuses);

    const leaving = action?.kind === "shrink" ? action.members.map(({ node }) => node) : [];
    const cordoned = cluster.nodes
      .filter((it) => it.cordonedBy === "autoscaler")
      .map(({ name }) => name);
    if (!action && cordoned.length === 0) return false;
    await pools.refuseIfLocked();
    for (const node of cordoned.filter((it) => !leaving.includes(it)))
      await kubernetes.setCordon(node, false);
    // A pod may arrive at any moment, so a member goes only by a decision made while it is cordoned.
    const open = leaving.filter((it) => !cordoned.includes(it));
    for (const node of open) await kubernetes.setCordon(node, true);
    if (action && open.length === 0) await this.act(action, { pools, states, cluster, memory });
    return action !== undefined;
  }

  private async act(action: Action, round: Round): Promise<void> {
    if (action.kind === "grow") return this.grow(cautiously(action.members, round.memory), round);
    this.options.announcer.action(action);
    return this.remove(action.members, round);
  }

  private async grow(
    members: readonly Addition[],
    { pools, states, memory }: Round,
  ): Promise<void> {
    const { kubernetes, announcer, clock } = this.options;
    const watches = members.flatMap(({ node: member, pods }) =>
      pods.map(({ uid }) => [uid, { member }] as const),
    );
    // The scheduler's time starts when the members are there. It is noted before too, in case of a kill.
    const asOf = (since: number): Memory => ({
      ...memory,
      lastGrowth: since,
      watched: mapValues({ ...memory.watched, ...Object.fromEntries(watches) }, (it) => ({
        ...it,
        since,
      })),
    });
    await kubernetes.remember(asOf(clock()));
    announcer.action({ kind: "grow", members });
    const news = members.flatMap(({ pool, node, pods }) =>
      pods.map((pod) => [pod, `The pool ${pool} adds ${node} for it`] as const),
    );
    const [failure] = await Promise.all([
      this.failureOf(pools.increase(members.map(({ node }) => node))),
      announcer.events(kubernetes, "TriggeredScaleUp", news),
    ]);

    const grown = states.filter(({ name }) => members.some(({ pool }) => pool === name));
    if (!failure) {
      const failedPools = filterEntries(
        memory.failedPools,
        (_, pool) => !grown.some(({ name }) => name === pool),
      );
      return kubernetes.remember({ ...asOf(clock()), failedPools });
    }
    const failedPools = { ...memory.failedPools };
    for (const { name: pool } of culprits(grown, members, failure)) {
      const backoff = afterFailure(failedPools[pool], clock());
      const own = members.filter((it) => it.pool === pool).map(({ node }) => node);
      failedPools[pool] = { ...backoff, members: own };
      announcer.say({
        action: "fail",
        pool,
        reason: `it rests until ${momentInWords(backoff.until)}. ${failure}`,
      });
    }
    await kubernetes.remember({ ...memory, failedPools });
  }

  private async remove(
    members: readonly Removal[],
    { pools, cluster, memory }: Round,
  ): Promise<void> {
    const { kubernetes, announcer, clock } = this.options;
    const names = members.map(({ node }) => node);
    const leaving = { ...memory.leaving, ...Object.fromEntries(names.map((it) => [it, clock()])) };
    await kubernetes.remember({ ...memory, leaving });
    // No kubelet is left to end their pods, so a drain would only wait.
    const gone = members.filter(({ isGone }) => isGone).map(({ node }) => node);
    for (const node of gone) await kubernetes.deleteNode(node);
    const lost = cluster.volumes.filter(({ node }) => gone.includes(node)).map(({ id }) => id);
    const failure = await this.failureOf(pools.delete(names, lost));

    if (!failure) {
      // A later member may get the same name.
      const forget = <T>(byMember: Record<string, T>): Record<string, T> =>
        filterEntries(byMember, (_, name) => !names.includes(name));
      const [unneeded, down] = [forget(memory.unneeded), forget(memory.down)];
      return kubernetes.remember({ ...memory, unneeded, down, leaving: forget(leaving) });
    }
    const failedRemovals = { ...memory.failedRemovals };
    for (const { pool, node } of members) {
      const { until } = (failedRemovals[node] = afterFailure(failedRemovals[node], clock()));
      announcer.say({
        action: "fail",
        pool,
        node,
        reason: `its removal is tried again from ${momentInWords(until)}. ${failure}`,
      });
    }
    await kubernetes.remember({ ...memory, leaving, failedRemovals });
  }

  /** Why the update failed, if that is its members' fault. Any other failure ends the pass. */
  private async failureOf(update: Promise<unknown>): Promise<string | undefined> {
    try {
      await update;
      return undefined;
    } catch (error) {
      const isStopped = this.options.signal?.aborted;
      if (isStopped || !(error instanceof K3spanError) || error.code === "busy") throw error;
      // This rejects in its turn if the backend was the cause.
      await this.options.readPools();
      return error.message;
    }
  }
}

/** A pool that has failed first gets one member alone. A quota, or one bad host, then still lets it grow. */
function cautiously(members: readonly Addition[], { failedPools }: Memory): readonly Addition[] {
  const [first, ...others] = members;
  if (!first || failedPools[first.pool]) return members.slice(0, 1);
  return [first, ...others.filter(({ pool }) => !failedPools[pool])];
}

/** Errors name their node or their cloud. One that names neither counts against every pool of the update. */
function culprits(pools: PoolState[], members: readonly Addition[], failure: string): PoolState[] {
  const words = new Set(
    failure
      .toLowerCase()
      .split(/[^a-z\d-]+/)
      .flatMap((it) => [it, it.replace(/^k3s-/, "")]),
  );
  const byNode = pools.filter(({ name }) =>
    members.some((it) => it.pool === name && words.has(it.node)),
  );
  const byCloud = pools.filter(({ blueprint }) => words.has(blueprint.machine?.cloud ?? " "));
  return [byNode, byCloud].find((named) => named.length > 0) ?? pools;
}
