// Which server is joined, and which one runs kubectl.
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { type PlannedNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { UpdateOptions } from "../state/operation";

/** A cluster that joins a server which k3span did not build has none. */
export interface Duties {
  /** Starts first, gives the kubeconfig, and is joined: the master, or else its successor. */
  readonly front: PlannedNode | undefined;
  /** Keeps the roster, and is joined while the front is down. It changes only when it must. */
  readonly lead: string | undefined;
  /** A running server other than the front, for the front to join when it has lost its data. */
  readonly peer: NodeMemory | undefined;
}

export function assignDuties(
  spec: Spec,
  memory: ClusterMemory | undefined,
  { probe, operation }: UpdateOptions,
): Duties {
  if (spec.join) return { front: undefined, lead: undefined, peer: undefined };
  const servers = plannedNodes(spec).filter(
    ({ role, name }) => role !== "worker" && (memory?.nodes[name] ?? !memory),
  );
  const front = (servers.find(({ name }) => name === memory?.front) ?? servers[0]) as PlannedNode;
  const live = servers.map(({ name }) => name).filter((name) => !probe?.down.includes(name));
  const kept =
    operation?.kind === "restore" ? undefined : live.find((name) => name === memory?.lead);
  const lead = kept ?? (live.includes(front.name) ? front.name : (live[0] ?? front.name));
  const peer = [lead, ...live].find((name) => name !== front.name);
  return { front, lead, peer: peer === undefined ? undefined : memory?.nodes[peer] };
}
