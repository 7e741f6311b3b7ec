// Members that are half made, half removed, gone or down.
import type { Keepers } from "./keepers";
import { isBackedOff, type Memory } from "./memory";
import type { PoolState } from "./provider";
import { type Action, type Situation, timeInWords, type Verdict } from "./situation";

/** cluster-autoscaler's defaults. */
const downLimit = 20 * 60_000;
const outage = { members: 3, share: 0.45 };

type Remedy = "clean-up" | "retire" | "resume" | "keep";
/** With its reason. Undefined for a member that is in order. */
type Judgement = [Remedy, string] | undefined;

export interface Repairs {
  /** The most urgent first. */
  readonly actions: Action[];
  readonly kept: Verdict[];
  /** Set when so many members are down that the fault is more likely the network's. */
  readonly outage: string | undefined;
}

/** The running members on clouds that are not Ready. A host may be asleep, and counts for nothing. */
export function downMembers({ pools, cluster }: Pick<Situation, "pools" | "cluster">): string[] {
  const ready = new Set(cluster.nodes.filter(({ isReady }) => isReady).map(({ name }) => name));
  return onClouds(pools).filter((name) => !ready.has(name));
}

export function planRepairs(situation: Situation, keepers: Keepers): Repairs {
  const { now, pools, memory, vanished } = situation;
  const nodes = new Map(situation.cluster.nodes.map((node) => [node.name, node]));
  const down = downMembers(situation).filter((name) => !vanished.has(name));
  const total = onClouds(pools).length;
  const isOutage = down.length > outage.members && down.length > total * outage.share;
  const found: Record<Remedy, Verdict[]> = { "clean-up": [], retire: [], resume: [], keep: [] };

  function judgeUnfinished({ name, size, max }: PoolState, node: string): Judgement {
    const failure = memory.failedPools[name];
    const hasFailed = isBackedOff(failure, now) && failure?.members.includes(node);
    if (nodes.get(node)?.isReady && !hasFailed && size <= max)
      return ["resume", "it has joined, and its add was cut short"];
    // It may have joined, and have taken pods.
    return unlessKept(
      node,
      "clean-up",
      hasFailed ? "its add failed" : "an update left it unfinished",
    );
  }

  function judgeRunning(node: string): Judgement {
    if (vanished.has(node)) return ["retire", lossInWords(node, situation)];
    if (memory.leaving[node] && !nodes.has(node)) return ["clean-up", "its removal was cut short"];
    if (isOutage || now - (memory.down[node] ?? now) < downLimit) return undefined;
    return unlessKept(node, "retire", `it has not been Ready for ${timeInWords(downLimit)}`);
  }

  function unlessKept(node: string, kind: Remedy, reason: string): Judgement {
    const keeper = keepers.reasonToKeep(node);
    return keeper ? ["keep", `${reason}, but ${keeper}`] : [kind, reason];
  }

  for (const pool of pools) {
    for (const node of [...pool.unfinished, ...pool.running]) {
      if (isBackedOff(memory.failedRemovals[node], now)) continue;
      const isUnfinished = pool.unfinished.includes(node);
      const [kind, reason = ""] =
        (isUnfinished ? judgeUnfinished(pool, node) : judgeRunning(node)) ?? [];
      if (kind) found[kind].push({ pool: pool.name, node, reason });
    }
  }

  const actions: Action[] = [
    { kind: "clean-up", members: firstBatch(found["clean-up"], memory) },
    {
      kind: "retire",
      members: firstBatch(found.retire, memory).map((it) => ({
        ...it,
        isGone: vanished.has(it.node),
      })),
    },
    { kind: "grow", members: found.resume.map((verdict) => ({ ...verdict, pods: [] })) },
  ];
  return {
    actions: actions.filter(({ members }) => members.length > 0),
    kept: found.keep,
    outage: isOutage ? `${down.length} of the ${total} members on clouds are not Ready` : undefined,
  };
}

function lossInWords(member: string, { cluster }: Situation): string {
  const lost = cluster.volumes.filter(({ node }) => node === member).map(({ id }) => id);
  const data = lost.length > 0 ? `, which had the data of ${lost.join(", ")}` : "";
  return `its cloud no longer has the machine${data}`;
}

function onClouds(pools: readonly PoolState[]): string[] {
  return pools.flatMap(({ blueprint, running }) => (blueprint.machine ? running : []));
}

/** Those of one pool, or one that has failed before. A host that cannot be cleaned must hold up no other member. */
function firstBatch(verdicts: readonly Verdict[], { failedRemovals }: Memory): Verdict[] {
  const fresh = verdicts.filter(({ node }) => !failedRemovals[node]);
  return fresh.length > 0
    ? fresh.filter(({ pool }) => pool === fresh[0]?.pool)
    : verdicts.slice(0, 1);
}
