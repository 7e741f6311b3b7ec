// A pool's members: what they are called, and which node each one is.
import { filterEntries, withoutUndefined } from "../objects";
import { nameFromHost } from "../values/host-names";
import type { NodeSpec, PoolSpec, Spec } from "./schema";

/** Marks a node as a member, in the record and on its Node. A stored format. */
export const poolLabel = "k3span.io/pool";

type Nodes = NonNullable<Spec["nodes"]>;

export class Pool {
  readonly min: number;
  readonly max: number;
  readonly priority: number;
  /** By member's name. Undefined on a cloud. */
  readonly hosts: ReadonlyMap<string, string> | undefined;

  constructor(
    readonly name: string,
    readonly spec: PoolSpec,
  ) {
    this.min = spec.min ?? 0;
    this.max = spec.max ?? spec.hosts?.length ?? 0;
    this.priority = spec.priority ?? 0;
    this.hosts = spec.hosts && new Map(spec.hosts.map((host) => [nameFromHost(name, host), host]));
  }

  /** No other node may have such a name, so it also tells whose a half-made node is. */
  ownsName(node: string): boolean {
    return this.hosts?.has(node) ?? new RegExp(`^${this.name}-(0|[1-9]\\d*)$`).test(node);
  }

  /** Its own among `nodes`, in the order in which a pool takes them. */
  among(nodes: readonly string[]): string[] {
    if (this.hosts) return [...this.hosts.keys()].filter((name) => nodes.includes(name));
    const numberOf = (name: string): number => Number(name.slice(this.name.length + 1));
    return nodes.filter((name) => this.ownsName(name)).sort((a, b) => numberOf(a) - numberOf(b));
  }

  /** The names that further members can have, first to last. There may be more than `max` allows. */
  vacancies(taken: readonly string[]): string[] {
    const names = this.hosts
      ? [...this.hosts.keys()]
      : Array.from({ length: this.max }, (_, index) => `${this.name}-${index}`);
    const used = new Set(taken);
    return names.filter((name) => !used.has(name));
  }

  member(name: string): NodeSpec {
    const { hosts, min, max, priority, cpu, memory, ...worker } = this.spec;
    return withoutUndefined({
      ...worker,
      ...(worker.cloud === "libvirt" && { memory }),
      role: "worker",
      host: this.hosts?.get(name),
      group: worker.group ?? this.name,
      labels: { ...worker.labels, [poolLabel]: this.name },
    }) as NodeSpec;
  }

  members(names: readonly string[]): Nodes {
    return Object.fromEntries(names.map((name) => [name, this.member(name)]));
  }
}

/** From the highest priority down. */
export function poolsOf({ pools = {} }: Spec): Pool[] {
  return Object.entries(pools)
    .map(([name, spec]) => new Pool(name, spec))
    .sort((a, b) => b.priority - a.priority || (a.name < b.name ? -1 : 1));
}

export function isMember(node: NodeSpec): boolean {
  return node.labels?.[poolLabel] !== undefined;
}

export function withoutMembers(spec: Spec): Spec {
  return spec.nodes ? { ...spec, nodes: filterEntries(spec.nodes, (it) => !isMember(it)) } : spec;
}
