// A node with pods on it, for trying where a pod would fit. It covers the scheduler's common filters.
import { meets, type Requirement, selects } from "../kube/selectors";
import type { NodeTerm, Taint, Toleration } from "./api-objects";
import type { NodeRules, Pod, PodTerm } from "./pod";
import { amountInWords } from "./resources";
import type { NodeShape, Snapshot } from "./snapshot";

/** A label's value that only the running node will tell. Any rule is taken to allow it. */
export const anyValue = "*";

export class Room {
  readonly pods: Pod[] = [];
  /** Apart from the others, since these two rule out most nodes, millions of times over. */
  private freeCpu: number;
  private freeMemory: number;
  private readonly used = new Map<string, number>();
  /** How many of its pods have host ports or avoid others. */
  private particular = 0;

  constructor(
    readonly node: NodeShape,
    pods: readonly Pod[] = [],
  ) {
    this.freeCpu = node.allocatable.cpu ?? 0;
    this.freeMemory = node.allocatable.memory ?? 0;
    for (const pod of pods) this.add(pod);
  }

  add(pod: Pod): void {
    this.pods.push(pod);
    this.count(pod, 1);
  }

  /** Takes back the last `add`. */
  undo(): void {
    const pod = this.pods.pop();
    if (pod) this.count(pod, -1);
  }

  /** The share of a resource that its pods ask for. */
  share(resource: string): number {
    return (this.used.get(resource) ?? 0) / (this.node.allocatable[resource] || 1);
  }

  /** The same node with its daemons alone. */
  emptied(): Room {
    return new Room(
      this.node,
      this.pods.filter(({ isDaemon }) => isDaemon),
    );
  }

  fits(pod: Pod): boolean {
    return admits(this.node, pod.rules) && this.hasRoomFor(pod);
  }

  /** Leaves out the pod's `rules`, which many pods share. */
  hasRoomFor(pod: Pod, cpu = pod.requests.cpu ?? 0, memory = pod.requests.memory ?? 0): boolean {
    if ((cpu > 0 && cpu > this.freeCpu) || (memory > 0 && memory > this.freeMemory)) return false;
    return this.shortage(pod) === undefined && this.rival(pod) === undefined;
  }

  /** Why the pod does not fit, to follow the words "a member". */
  objection(pod: Pod): string | undefined {
    const taint = untoleratedTaint(this.node, pod.rules);
    if (taint) return `has the taint ${taint.key}, which the pod does not tolerate`;
    if (!admits(this.node, pod.rules))
      return "does not match the pod's node selector, its node affinity or that of its volumes";
    const resource = this.shortage(pod);
    if (resource) {
      const free = amountInWords(resource, Math.max(0, this.free(resource)));
      return `has ${free} to give, and the pod asks for ${amountInWords(resource, pod.requests[resource] ?? 0)}`;
    }
    return (
      this.rival(pod) && "runs a DaemonSet that has the pod's host port, or that the pod avoids"
    );
  }

  holds(terms: readonly PodTerm[]): boolean {
    return terms.length > 0 && this.pods.some((other) => picks(terms, other));
  }

  private free(resource: string): number {
    return (this.node.allocatable[resource] ?? 0) - (this.used.get(resource) ?? 0);
  }

  private shortage({ requests }: Pod): string | undefined {
    for (const resource in requests) {
      const amount = requests[resource] ?? 0;
      if (amount > 0 && amount > this.free(resource)) return resource;
    }
    return undefined;
  }

  private rival(pod: Pod): Pod | undefined {
    if (this.particular === 0 && pod.avoids.length === 0) return undefined;
    return this.pods.find(
      (other) =>
        picks(pod.avoids, other) ||
        picks(other.avoids, pod) ||
        pod.hostPorts.some((port) => other.hostPorts.includes(port)),
    );
  }

  private count({ requests, hostPorts, avoids }: Pod, sign: 1 | -1): void {
    for (const resource in requests)
      this.used.set(resource, (this.used.get(resource) ?? 0) + sign * (requests[resource] ?? 0));
    this.freeCpu = this.free("cpu");
    this.freeMemory = this.free("memory");
    if (hostPorts.length + avoids.length > 0) this.particular += sign;
  }
}

/** Rooms in the order in which pods are tried on them. */
export class Rooms {
  /** Which rooms admit such pods, as far as the rooms have been looked at. */
  private readonly admitting = new Map<NodeRules, { rooms: Room[]; lookedAt: number }>();

  constructor(readonly all: Room[] = []) {}

  firstFit(pod: Pod, suits?: (room: Room) => boolean): Room | undefined {
    const { cpu = 0, memory = 0 } = pod.requests;
    const isFit = (room: Room): boolean =>
      room.hasRoomFor(pod, cpu, memory) && (suits?.(room) ?? true);
    const known = this.admitting.get(pod.rules) ?? { rooms: [], lookedAt: 0 };
    this.admitting.set(pod.rules, known);
    for (const room of known.rooms) if (isFit(room)) return room;
    while (known.lookedAt < this.all.length) {
      const room = this.all[known.lookedAt++] as Room;
      if (!admits(room.node, pod.rules)) continue;
      known.rooms.push(room);
      if (isFit(room)) return room;
    }
    return undefined;
  }
}

/** By name, the nodes that take pods. Expendable pods make way, and so take no room. */
export function roomsOf({ nodes, pods }: Snapshot): Map<string, Room> {
  const rooms = new Map(
    nodes
      .filter(({ isReady, cordonedBy }) => isReady && cordonedBy !== "another")
      .map((node) => [node.name, new Room(node)]),
  );
  for (const pod of pods) if (pod.node && !pod.isExpendable) rooms.get(pod.node)?.add(pod);
  return rooms;
}

export function admits(node: NodeShape, rules: NodeRules): boolean {
  for (const key in rules.selector) {
    const value = node.labels[key];
    if (value !== rules.selector[key] && value !== anyValue) return false;
  }
  return (
    rules.affinity.every((terms) => terms.some((term) => matches(node, term))) &&
    !untoleratedTaint(node, rules)
  );
}

function matches(node: NodeShape, { matchExpressions = [], matchFields = [] }: NodeTerm): boolean {
  const hasLabel = (it: Requirement): boolean =>
    node.labels[it.key] === anyValue || meets(it, node.labels);
  return (
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every(hasLabel) &&
    matchFields.every((it) => meets(it, { "metadata.name": node.name }))
  );
}

function untoleratedTaint({ taints }: NodeShape, { tolerations }: NodeRules): Taint | undefined {
  return taints.find(
    (taint) =>
      taint.effect !== "PreferNoSchedule" && !tolerations.some((it) => tolerates(it, taint)),
  );
}

function tolerates({ key, operator, value = "", effect }: Toleration, taint: Taint): boolean {
  return (
    (!effect || effect === taint.effect) &&
    (!key || key === taint.key) &&
    (operator === "Exists" || value === (taint.value ?? ""))
  );
}

function picks(terms: readonly PodTerm[], pod: Pod): boolean {
  for (const { namespaces, selector } of terms)
    if ((namespaces?.includes(pod.namespace) ?? true) && selects(selector, pod.labels)) return true;
  return false;
}
