// Which of the pods that the scheduler could not place are worth a new node.
import type { Memory } from "./memory";
import type { Pod } from "./pod";
import { type Room, Rooms } from "./room";
import type { Situation, Unplaced } from "./situation";

/** The scheduler tries a pod again within 10 s of a change that may help it. */
export const schedulerPatience = 30_000;

export interface Triage extends Pick<Memory, "watched" | "givenUp"> {
  /** Largest first. */
  readonly needy: Pod[];
  readonly unplaced: Unplaced[];
  /** Those that seem to fit a node that was there before them. */
  readonly deferred: Pod[];
}

/** Pods that the scheduler is expected to place by itself are put into their `rooms`. */
export function triage(situation: Situation, rooms: ReadonlyMap<string, Room>): Triage {
  const { now, memory } = situation;
  const result: Triage = { needy: [], unplaced: [], deferred: [], watched: {}, givenUp: {} };
  const giveUp = (pod: Pod, member: string): void => {
    result.givenUp[pod.uid] = member;
    const reason = `the scheduler did not place it on ${member} either, so no pool grows for it again`;
    result.unplaced.push({ pod, reason });
  };

  // Before any pod is put anywhere, so that only real pods count against a new member.
  const hopeful = waitingPods(situation).filter((pod) => {
    const member = memory.givenUp[pod.uid] ?? failedMember(pod, situation, rooms);
    if (member) giveUp(pod, member);
    else if (pod.lacks === "claims")
      result.unplaced.push({ pod, reason: "it waits for a volume claim, and not for a node" });
    return !member && pod.lacks === "room";
  });

  const running = new Rooms([...rooms.values()]);
  const idle = new Rooms(idleMembers(situation, rooms));
  for (const pod of hopeful) {
    const last = memory.watched[pod.uid];
    const isPatient = !last || now - last.since < schedulerPatience;
    const room = isPatient ? running.firstFit(pod) : undefined;
    room?.add(pod);
    if (room ?? (isPatient && last?.member)) {
      result.watched[pod.uid] = last ?? { since: now };
      if (!last?.member) result.deferred.push(pod);
      continue;
    }
    // It has rules that are not simulated, and an empty member does not meet them.
    const member = isPatient ? undefined : idle.firstFit(pod)?.node.name;
    if (member) giveUp(pod, member);
    else result.needy.push(pod);
    // It stays overdue until a pool can grow for it.
    if (!member && !isPatient) result.watched[pod.uid] = { since: last.since };
  }
  return result;
}

function waitingPods({ cluster, now }: Situation): Pod[] {
  // A core counts as much as the 4 GiB that usually come with it.
  const bulk = ({ requests: { cpu = 0, memory = 0 } }: Pod): number =>
    Math.max(cpu / 1000, memory / 2 ** 32);
  return cluster.pods
    .filter(
      (it) => it.lacks && !it.isDaemon && !it.isEnding && !it.isExpendable && now >= it.growsFrom,
    )
    .map((pod) => ({ pod, bulk: bulk(pod) }))
    .sort((a, b) => b.bulk - a.bulk || (a.pod.uid < b.pod.uid ? -1 : 1))
    .map(({ pod }) => pod);
}

/** The member that was added for the pod and has not taken it, unless other pods were there first. */
function failedMember(
  pod: Pod,
  { memory, now, pools }: Situation,
  rooms: ReadonlyMap<string, Room>,
): string | undefined {
  const { since = now, member = "" } = memory.watched[pod.uid] ?? {};
  const room = rooms.get(member);
  if (!room || now - since < schedulerPatience) return undefined;
  // Its labels are the last thing that a member gets.
  if (pools.some(({ unfinished }) => unfinished.includes(member))) return undefined;
  const isCrowdedOut = !room.fits(pod) && room.emptied().fits(pod);
  return isCrowdedOut ? undefined : member;
}

function idleMembers({ pools }: Situation, rooms: ReadonlyMap<string, Room>): Room[] {
  return pools
    .flatMap(({ running }) => running.flatMap((name) => rooms.get(name) ?? []))
    .filter(({ pods }) => pods.every(({ isDaemon }) => isDaemon))
    .map((room) => room.emptied());
}
