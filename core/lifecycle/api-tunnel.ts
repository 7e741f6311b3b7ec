import { K3spanError } from "../errors";
import { layerConfigs } from "../k3s/config";
import { plannedNodes } from "../spec/plan";
import { tunnelPort } from "../tunnel/address";
import { targetOf, Tunnel, type TunnelOptions } from "../tunnel/tunnel";
import type { NodeShells } from "./shells";

/** A tunnel to the servers of a running cluster, by default on the cluster's own port. */
export async function openApiTunnel(
  shells: NodeShells,
  options: Omit<TunnelOptions, "port"> & { readonly port?: number | undefined },
): Promise<Tunnel> {
  const { spec, memory } = shells;
  const targets = plannedNodes(spec)
    .filter(({ role, name }) => role !== "worker" && memory.nodes[name])
    .map(async (server) => {
      const config = layerConfigs(spec.k3s?.config ?? {}, server.config ?? {});
      return targetOf(server.name, (await shells.of(server)).connection, config);
    });
  if (targets.length === 0)
    throw new K3spanError("refused", "A tunnel needs a server that is one of the cluster's nodes.");
  const port = options.port ?? tunnelPort(memory.clusterId);
  return Tunnel.open(await Promise.all(targets), { ...options, port });
}
