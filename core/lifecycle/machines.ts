// What is decided about a cloud's machine from one update to the next.
import type { UpdateOptions } from "../state/operation";
import type { Problem } from "../errors";
import { failsAtNewAddress } from "../k3s/versions";
import { digest, shortDigest } from "../objects";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { isCloudNode, type PlannedCloudNode, type PlannedNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import { firewallFor } from "../spec/firewall";
import { cloudNamed } from "../clouds/index";
import { siteOf } from "../spec/cloud-rules";

const fingerprint = (value: unknown): string => shortDigest(JSON.stringify([value]));

export function machineShape(
  node: PlannedCloudNode,
): Required<Pick<NodeMemory, "size" | "placement">> {
  const cloud = cloudNamed(node.cloud);
  return {
    size: fingerprint(cloud.size(node.settings)),
    placement: fingerprint([siteOf(node), cloud.placement(node.settings)]),
  };
}

/** What an update does to the machine of a node that has one, if anything. */
export function machineChange(
  node: PlannedNode,
  was: NodeMemory | undefined,
  { probe, operation }: UpdateOptions,
): "resize" | "replace" | undefined {
  if (!was) return undefined;
  if (!isCloudNode(node)) return probe?.moved[node.name] === undefined ? undefined : "replace";
  const { size, placement } = machineShape(node);
  const asked = operation?.kind === "replace" && operation.nodes.includes(node.name);
  if (asked || placement !== was.placement) return "replace";
  if (size === was.size) return undefined;
  return cloudNamed(node.cloud).cannotStop?.(node.settings) ? "replace" : "resize";
}

/** A Node's provider id cannot change, so a new machine needs a new Node, and that needs a login on a server. */
export function givesProviderId(node: PlannedNode, { join }: Spec): boolean {
  return isCloudNode(node) && node.cloud !== "libvirt" && (!join || join.ssh !== undefined);
}

export function machineProblems(
  spec: Spec,
  memory: ClusterMemory,
  update: UpdateOptions,
): Problem[] {
  const nodes = plannedNodes(spec).filter(({ name }) => memory.nodes[name]);
  const getting = (change: "resize" | "replace", among: readonly PlannedNode[]): string[] =>
    among
      .filter((node) => machineChange(node, memory.nodes[node.name], update) === change)
      .map(({ name }) => name);
  const { release } = memory.version;
  if (failsAtNewAddress(release) && getting("replace", nodes).length > 0) {
    return getting("replace", nodes).map((name) => ({
      path: `nodes.${name}`,
      message: `k3s ${release} cannot start on a node whose address has changed. Upgrade the cluster first`,
    }));
  }

  // etcd survives the loss of one server of three, and no more.
  const servers = nodes.filter(({ role }) => role !== "worker");
  const replaced = getting("replace", servers);
  const stopped = [...replaced, ...getting("resize", servers)];
  if (stopped.length > 1) {
    const message = `this would stop the servers ${stopped.join(", ")} at once. Change one in each update`;
    return [{ path: "nodes", message }];
  }
  if (servers.length >= 3) return [];
  return replaced.map((name) => ({
    path: `nodes.${name}`,
    message:
      "this would replace a server's machine, which only a cluster of three servers survives. Add ha nodes first",
  }));
}

/** A number for each cloud node that picks its zone. Servers take the lowest free ones. */
export function assignSlots(
  nodes: readonly PlannedNode[],
  memory: ClusterMemory | undefined,
): Map<string, number> {
  const servers = nodes.filter(({ role }) => role !== "worker");
  const taken = new Set(servers.map(({ name }) => memory?.nodes[name]?.slot));
  const lowestFree = (): number => {
    let slot = 0;
    while (taken.has(slot)) slot++;
    taken.add(slot);
    return slot;
  };
  // A worker's follows from its name alone, so that no other node can change it.
  const ofWorker = (name: string): number =>
    Number(/-(\d{1,6})$/.exec(name)?.[1] ?? `0x${digest(name).slice(0, 4)}`);
  return new Map(
    nodes.map(({ name, role }) => [
      name,
      memory?.nodes[name]?.slot ?? (role === "worker" ? ofWorker(name) : lowestFree()),
    ]),
  );
}

/**
 * Whether adding or removing these nodes leaves every shared resource as it is: they are workers,
 * and on a cloud each has a twin that stays, which needs the same network, key and firewall.
 */
export function touchesOnlyThemselves(
  names: readonly string[],
  before: Spec,
  after: Spec,
): boolean {
  const needs = (node: PlannedCloudNode): string =>
    fingerprint([node.cloud, node.settings, node.ssh.key, firewallFor(node, after).name]);
  const everyNode = [...plannedNodes(after), ...plannedNodes(before)];
  const twins = new Set(
    everyNode
      .filter(isCloudNode)
      .filter(({ name }) => !names.includes(name))
      .map(needs),
  );
  return names.every((name) => {
    const node = everyNode.find((it) => it.name === name);
    return node?.role === "worker" && (!isCloudNode(node) || twins.has(needs(node)));
  });
}

/** The start of every name that the cluster takes in a cloud. */
export function namePrefix(clusterName: string): string {
  return dnsLabel(clusterName)
    .replace(/^(?![a-z])/, "k")
    .slice(0, 20)
    .replace(/-$/, "");
}

/** A name of up to 63 characters that no other part of any cluster has. */
export function uniqueName(prefix: string, part: string, clusterId: string): string {
  const readable = `${prefix}-${dnsLabel(part)}`.slice(0, 54).replace(/-$/, "");
  return `${readable}-${digest(`${clusterId} ${part}`).slice(0, 8)}`;
}

function dnsLabel(text: string): string {
  return (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-");
}
