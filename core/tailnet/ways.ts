// The ways to a worker that may have been carried to where its `host` no longer leads.
import type { Endpoint, Login } from "../ssh/connect";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";

/** Servers stay on their network, and clouds' machines where they are. */
export function mayMove({ role, cloud }: Pick<NodeMemory, "role" | "cloud">): boolean {
  return role === "worker" && cloud === "edge";
}

/** The leader first. */
export function serverNames({ nodes, lead }: ClusterMemory): string[] {
  return Object.keys(nodes)
    .filter((name) => nodes[name]?.role !== "worker")
    .sort((a, b) => Number(b === lead) - Number(a === lead));
}

/** At its `host`, and through each server at its tailnet address. The way of its Commands comes first. */
export function waysTo(
  { host, port, proxy }: Endpoint,
  { publicAddress, viaTailnet }: NodeMemory,
  servers: readonly Login[],
): Endpoint[] {
  const ways: Endpoint[] = servers.map((server) => ({ host: publicAddress, port, proxy: server }));
  return ways.toSpliced(viaTailnet ? 1 : 0, 0, { host, port, proxy });
}
