// Which server is joined, and which one runs kubectl.
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { type PlannedNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { UpdateOptions } from "../state/operation";

/** A cluster that joins a server which k3span did not build has none. */
export interface ServerRoles {
  /** Starts first, gives the kubeconfig, and is joined: the master, or else its successor. */
  readonly bootstrap: PlannedNode | undefined;
  /** Keeps the roster, and is joined while the bootstrap server is down. It changes only when it must. */
  readonly leader: string | undefined;
  /** A running server other than the bootstrap server, for the bootstrap server to join when it has lost its data. */
  readonly peer: NodeMemory | undefined;
}

export function selectServers(
  spec: Spec,
  memory: ClusterMemory | undefined,
  { probe, operation }: UpdateOptions,
): ServerRoles {
  if (spec.join) return { bootstrap: undefined, leader: undefined, peer: undefined };
  const servers = plannedNodes(spec).filter(
    ({ role, name }) => role !== "worker" && (memory?.nodes[name] ?? !memory),
  );
  const bootstrap = (servers.find(({ name }) => name === memory?.front) ??
    servers[0]) as PlannedNode;
  const live = servers.map(({ name }) => name).filter((name) => !probe?.down.includes(name));
  const kept =
    operation?.kind === "restore" ? undefined : live.find((name) => name === memory?.lead);
  const leader =
    kept ?? (live.includes(bootstrap.name) ? bootstrap.name : (live[0] ?? bootstrap.name));
  const peer = [leader, ...live].find((name) => name !== bootstrap.name);
  return { bootstrap, leader, peer: peer === undefined ? undefined : memory?.nodes[peer] };
}
