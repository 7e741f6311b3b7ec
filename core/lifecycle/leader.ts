// Which server does which duty, and what each node carries from one update to the next.
import { shortDigest } from "../objects";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { type PlannedNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import { type UpdateOptions, restarts } from "../state/operation";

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

export type Standing = Pick<NodeMemory, "revision" | "generation" | "via" | "rejoins"> & {
  /** To pin in the place of the last one. */
  readonly newHostKey: string | undefined;
};

export function standingOf(
  name: string,
  spec: Spec,
  memory: ClusterMemory | undefined,
  duties: Duties,
  { operation, probe }: UpdateOptions,
): Standing {
  const was = memory?.nodes[name];
  const movedTo = probe?.moved[name];
  // A clone has the key of the host that it was made from.
  const generation = movedTo && shortDigest(`${movedTo} ${was?.generation}`);
  const mayBeEmpty =
    movedTo !== undefined ||
    (operation !== undefined && "nodes" in operation && restarts(operation, name));
  const restored = operation?.kind === "restore";
  const frontIsDown = probe?.down.includes(duties.front?.name ?? "") === true;
  const via = frontIsDown && (!was || mayBeEmpty) ? duties.lead : was?.via;
  return {
    revision: restarts(operation, name) ? operation?.id : (generation ?? was?.revision),
    generation: generation ?? was?.generation,
    via: !restored && via !== name && spec.nodes?.[via ?? ""] ? via : undefined,
    rejoins: (!restored && (mayBeEmpty || was?.rejoins)) || undefined,
    newHostKey: operation?.hostKeys?.[name] ?? movedTo,
  };
}
