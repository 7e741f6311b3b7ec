// Addresses that a node cannot join with. Nodes that run with such an address already are left alone.
import ipaddr from "ipaddr.js";
import type { Problem } from "../errors";
import { clusterRanges, configText } from "../k3s/config";
import type { ClusterMemory } from "../state/cluster-state";
import {
  hasPublicReach,
  isCloudNode,
  type PlannedNode,
  plannedNodes,
  serverConfig,
} from "../spec/plan";
import type { K3sConfig, Spec } from "../spec/schema";

export function addressProblems(spec: Spec, memory: ClusterMemory | undefined): Problem[] {
  const nodes = plannedNodes(spec);
  const config = serverConfig(spec);
  const holders = new Map<string | undefined, string[]>();
  for (const node of nodes) {
    const address = externalAddress(node, spec, memory);
    holders.set(address, [...(holders.get(address) ?? []), node.name].slice(0, 2));
  }

  return nodes.flatMap((node) => {
    if (isCloudNode(node)) return [];
    const path = `nodes.${node.name}`;
    const was = memory?.nodes[node.name];
    const isNew = (address: string | undefined): address is string =>
      address !== undefined &&
      ![was?.host, was?.privateAddress, was?.publicAddress].includes(address);

    const external = externalAddress(node, spec, memory);
    const twin = holders.get(external)?.find((name) => name !== node.name);
    const messages = [node.privateAddress, node.publicAddress ?? node.host]
      .filter(isNew)
      .flatMap((address) => rangeConflict(address, config) ?? []);
    if (twin && isNew(external) && (!was || node.config?.["node-external-ip"] === undefined)) {
      messages.push(
        `has the public address ${external}, as ${twin} has, and k3s would send one's traffic to the other. ` +
          "Give each a publicAddress of its own, set reach: private if all nodes share a network, or make the cluster with reach: tailnet",
      );
    }
    return messages.map((message) => ({ path, message }));
  });
}

/** Why a node cannot have this address; undefined when it can, or when it is a name. */
function rangeConflict(address: string, serverConfig: K3sConfig): string | undefined {
  if (!ipaddr.isValid(address)) return undefined;
  const parsed = ipaddr.parse(address);
  const conflict = clusterRanges(serverConfig).find(({ range }) => {
    if (!ipaddr.isValidCIDR(range)) return false;
    const [network, prefix] = ipaddr.parseCIDR(range);
    return network.kind() === parsed.kind() && parsed.match(network, prefix);
  });
  return (
    conflict &&
    `its address ${address} is inside ${conflict.key} ${conflict.range}, which is fixed when a cluster is made. ` +
      `Give a new cluster another k3s.config.${conflict.key}, or the host another address`
  );
}

/** What other nodes know it by, as far as that is known before it is made. */
function externalAddress(
  node: PlannedNode,
  spec: Spec,
  memory: ClusterMemory | undefined,
): string | undefined {
  if (!hasPublicReach(spec)) return undefined;
  if (node.config?.["node-external-ip"] !== undefined)
    return configText(node.config, "node-external-ip");
  const was = memory?.nodes[node.name];
  if (isCloudNode(node)) return was?.publicAddress;
  return node.publicAddress ?? (was?.host === node.host ? was.hostAddress : undefined) ?? node.host;
}
