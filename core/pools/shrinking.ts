// Which members the cluster can do without, and which of those go now.
import type { Keepers } from "./keepers";
import { isBackedOff, type Memory } from "./memory";
import { type Pod, podId } from "./pod";
import type { PoolState } from "./provider";
import { type Room, Rooms } from "./room";
import { momentInWords, type Situation, timeInWords, type Verdict } from "./situation";

/** cluster-autoscaler's defaults. */
const busyFrom = 0.5;
const emptyAtOnce = 10;

export interface Shrinking extends Pick<Memory, "unneeded"> {
  readonly removals: Verdict[];
  /** Members that are little used, and stay for now. */
  readonly kept: Verdict[];
}

interface Candidate {
  readonly pool: PoolState;
  readonly node: string;
  readonly room: Room;
}

/** It moves pods between `rooms`. */
export function planShrinking(
  situation: Situation,
  rooms: ReadonlyMap<string, Room>,
  keepers: Keepers,
): Shrinking {
  const { now, memory, scaleDownAfter } = situation;
  const { spare, kept } = findSpare(situation, rooms, keepers);
  const unneeded = Object.fromEntries(
    spare.map(({ node }) => [node, memory.unneeded[node] ?? now]),
  );
  const dueAt = ({ node }: Candidate): number =>
    Math.max(unneeded[node] ?? now, memory.lastGrowth) + scaleDownAfter;

  const lowest = spare[0]?.pool.priority;
  const due = spare.filter((it) => it.pool.priority === lowest && dueAt(it) <= now);
  const isEmpty = ({ node }: Candidate): boolean => keepers.podsOn(node).length === 0;
  // Evicted pods may land elsewhere than was worked out, so the next drain waits to see where.
  const going = due.some(isEmpty) ? due.filter(isEmpty).slice(0, emptyAtOnce) : due.slice(0, 1);

  const removals = going.map((it) => {
    const state = isEmpty(it) ? "it runs only daemons" : "its pods fit elsewhere";
    const reason = `${state}, and it has been unneeded for ${timeInWords(scaleDownAfter)}`;
    return { pool: it.pool.name, node: it.node, reason };
  });
  const waiting = spare
    .filter((it) => dueAt(it) > now)
    .map((it) => ({
      pool: it.pool.name,
      node: it.node,
      reason: `it is unneeded, and can go from ${momentInWords(dueAt(it))}`,
    }));
  return { unneeded, removals, kept: [...kept, ...waiting] };
}

/** The members that could all go together, lowest priority first. */
function findSpare(
  situation: Situation,
  rooms: ReadonlyMap<string, Room>,
  keepers: Keepers,
): { spare: Candidate[]; kept: Verdict[] } {
  const { now, memory, pools } = situation;
  const candidates = inOrderOfLeaving(situation, rooms);
  const members = new Set(candidates.map(({ room }) => room));
  // Pods move to the nodes that are the last to go.
  const targets = new Rooms([
    ...[...rooms.values()].filter((room) => !members.has(room)),
    ...[...members].reverse(),
  ]);
  const aboveMin = new Map(pools.map((pool) => [pool, pool.running.length - pool.min]));
  const gone = new Set<Room>();
  const spare: Candidate[] = [];
  const kept: Verdict[] = [];

  for (const candidate of candidates) {
    const { pool, node, room } = candidate;
    const allowance = aboveMin.get(pool) ?? 0;
    if (allowance <= 0 || utilization(room) >= busyFrom) continue;
    const reason = isBackedOff(memory.failedRemovals[node], now)
      ? "its last removal failed"
      : (keepers.reasonToKeep(node) ?? moveAway(room, targets, gone));
    if (reason) {
      kept.push({ pool: pool.name, node, reason });
      continue;
    }
    gone.add(room);
    aboveMin.set(pool, allowance - 1);
    spare.push(candidate);
  }
  return { spare, kept };
}

function inOrderOfLeaving(
  { pools, memory, now }: Situation,
  rooms: ReadonlyMap<string, Room>,
): Candidate[] {
  const candidates = pools.flatMap((pool) =>
    pool.running.toReversed().flatMap((node) => {
      const room = rooms.get(node);
      // One that is unneeded already keeps its place, so that its time can run out.
      const since = memory.unneeded[node] ?? now + 1;
      return room ? { pool, node, room, since, used: utilization(room) } : [];
    }),
  );
  return candidates.sort(
    (a, b) => a.pool.priority - b.pool.priority || a.since - b.since || a.used - b.used,
  );
}

/** A node with GPUs is there for those alone. */
function utilization(room: Room): number {
  const { allocatable } = room.node;
  const gpu = Object.keys(allocatable).find((it) => it.endsWith("/gpu") && allocatable[it]);
  return gpu ? room.share(gpu) : Math.max(room.share("cpu"), room.share("memory"));
}

/** Puts all of its pods into other rooms; or none, and says why. */
function moveAway(source: Room, targets: Rooms, gone: ReadonlySet<Room>): string | undefined {
  const filled: Room[] = [];
  for (const pod of source.pods.filter(({ isDaemon, isEnding }) => !isDaemon && !isEnding)) {
    const target = targets.firstFit(
      pod,
      (room) => room !== source && !gone.has(room) && keepsTopology(pod, source, room),
    );
    if (!target) {
      for (const room of filled) room.undo();
      return `the pod ${podId(pod)} fits on no other node`;
    }
    target.add(pod);
    filled.push(target);
  }
  return undefined;
}

/** Rules about other pods are not simulated, so a move must be one that cannot break them. */
function keepsTopology(pod: Pod, from: Room, to: Room): boolean {
  return (
    pod.topologyKeys.every((key) => from.node.labels[key] === to.node.labels[key]) &&
    !to.holds(pod.spreadsFrom)
  );
}
