// Which members to add: enough for each pool's `min`, and for the pods, packed largest first.
import { isBackedOff } from "./memory";
import { type Pod, podId } from "./pod";
import type { PoolState } from "./provider";
import { admits, Room, Rooms } from "./room";
import { type Addition, momentInWords, type Situation, type Unplaced } from "./situation";
import { shapeOf } from "./templates";

export interface Growth {
  readonly additions: Addition[];
  readonly unplaced: Unplaced[];
  readonly unsized: string[];
}

/** @param pods largest first */
export function planGrowth(situation: Situation, pods: readonly Pod[]): Growth {
  const suppliers = situation.pools.map((pool) => new Supplier(pool, situation));
  const planned = new Rooms(suppliers.flatMap((supplier) => supplier.fillToMin()));
  const unplaced: Unplaced[] = [];
  const newRoomFor = (pod: Pod): Room | undefined => {
    for (const supplier of suppliers) {
      const room = supplier.openFor(pod);
      if (room) planned.all.push(room);
      if (room) return room;
    }
    return undefined;
  };
  for (const pod of pods) {
    const room = planned.firstFit(pod) ?? newRoomFor(pod);
    if (room) room.add(pod);
    else unplaced.push({ pod, reason: suppliers.map((it) => it.excuse(pod)).join("; ") });
  }
  const unsized = suppliers.filter((it) => it.missesSize).map(({ pool }) => pool.name);
  return { additions: suppliers.flatMap((supplier) => supplier.additions()), unplaced, unsized };
}

/** One pool's part in a growth. */
class Supplier {
  /** Whether it was asked for a member, and its cloud has yet to tell what that would be. */
  missesSize = false;
  private readonly vacancies: string[];
  /** Each vacancy as it would be, where its size is known. */
  private readonly offers: Rooms;
  private readonly opened = new Map<string, Room | undefined>();
  /** Stands for the pool where it has no offer, to tell whether the pod would fit at all. */
  private readonly sample: Room | undefined;
  private readonly isBackedOff: boolean;

  constructor(
    readonly pool: PoolState,
    private readonly situation: Situation,
  ) {
    const failure = situation.memory.failedPools[pool.name];
    const hasFailed = (name: string): number => Number(failure?.members.includes(name) ?? false);
    this.isBackedOff = isBackedOff(failure, situation.now);
    this.vacancies = pool.vacancies
      .filter((name) => !situation.silent.has(name))
      // Another host, or a machine in another zone, may do better.
      .sort((a, b) => hasFailed(a) - hasFailed(b));
    // A cloud's vacancies are all alike, so the next is only offered when one is taken.
    const offered = pool.blueprint.machine ? this.vacancies.slice(0, 1) : this.vacancies;
    this.offers = new Rooms(offered.flatMap((name) => this.roomOf(name) ?? []));
    this.sample = this.offers.all[0] ?? this.roomOf(pool.vacancies[0] ?? pool.running[0] ?? "");
  }

  fillToMin(): Room[] {
    const lacking = this.vacancies.slice(0, Math.max(0, this.pool.min - this.pool.size));
    return this.isBackedOff ? [] : lacking.flatMap((name) => this.open(name) ?? []);
  }

  openFor(pod: Pod): Room | undefined {
    if (this.isBackedOff || this.isFull) return undefined;
    if (!this.sample && this.pool.blueprint.machine) this.missesSize = true;
    const offer = this.offers.firstFit(pod, ({ node }) => !this.opened.has(node.name));
    return offer && this.open(offer.node.name);
  }

  /** Why it adds no member for the pod. */
  excuse(pod: Pod): string {
    const { name, max } = this.pool;
    if (!this.sample)
      return `pool ${name}: its members' size is not known, so give its cpu and memory`;
    const objection = this.sample.objection(pod);
    if (objection) return `pool ${name}: a member ${objection}`;
    if (this.isFull) return `pool ${name}: it is at its max of ${max}`;
    const { until = 0 } = this.situation.memory.failedPools[name] ?? {};
    if (this.isBackedOff)
      return `pool ${name}: it has failed, and rests until ${momentInWords(until)}`;
    return `pool ${name}: no spare host that would fit answers`;
  }

  additions(): Addition[] {
    const { name: pool, min, size } = this.pool;
    return [...this.opened].map(([node, room], index) => {
      const pods = room?.pods.filter(({ lacks }) => lacks) ?? [];
      const reason = size + index < min ? `its pool is below its min of ${min}` : needInWords(pods);
      return { pool, node, pods, reason };
    });
  }

  private get isFull(): boolean {
    return this.pool.size + this.opened.size >= this.pool.max;
  }

  private open(name: string): Room | undefined {
    const room = this.roomOf(name);
    this.opened.set(name, room);
    const next = this.pool.blueprint.machine && this.vacancies[this.opened.size];
    const offer = next && this.roomOf(next);
    if (offer) this.offers.all.push(offer);
    return room;
  }

  /** With the DaemonSets that it would run. */
  private roomOf(name: string): Room | undefined {
    const { memory, cluster } = this.situation;
    const shape = shapeOf(this.pool, name, memory);
    const daemons = cluster.daemons.filter(({ rules }) => shape && admits(shape, rules));
    return shape && new Room(shape, daemons);
  }
}

function needInWords([first, ...others]: readonly Pod[]): string {
  const more = others.length > 0 ? ` and ${others.length} more` : "";
  return `the scheduler has no node for ${first && podId(first)}${more}`;
}
