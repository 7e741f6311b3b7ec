// Types and names of resources. State holds them, so a change here needs an alias and a test.
import type { Role } from "../spec/schema";

export const resourceTypes = {
  cluster: "k3span:index:Cluster",
  identity: "k3span:index:ClusterIdentity",
  foreignServer: "k3span:index:ForeignServer",
  machine: "k3span:index:Machine",
  roster: "k3span:index:Roster",
  workloads: "k3span:index:Workloads",
} as const;

/** What runs a script on a host. */
export const hostCommandType = "command:remote:Command";

export const nodeTypes: Readonly<Record<Role, string>> = {
  master: "k3span:index:MasterNode",
  ha: "k3span:index:HaNode",
  worker: "k3span:index:WorkerNode",
};

/** The program's Cluster. It is not named after the stack, so that a stack can be renamed. */
export const rootName = "k3s";

/** The name of a node's component and of its machine's. Their children add `/part` to it. */
export function nodeResourceName(cluster: string, node: string): string {
  return `${cluster}-${node}`;
}

/** The node that one of the program's resources belongs to, if any. */
export function nodeOfUrn(urn: string): string | undefined {
  const [, , types = "", name = ""] = urn.split("::");
  const component = types.split("$")[1] ?? "";
  if (![...Object.values(nodeTypes), resourceTypes.machine].includes(component)) return undefined;
  return name.slice(nodeResourceName(rootName, "").length).split("/")[0];
}

export function objectResourceName(workloads: string, objectId: string): string {
  return `${workloads}:${objectId}`;
}

/** The id of the Kubernetes object that one of the program's resources is, if it is one. */
export function objectOfUrn(urn: string): string | undefined {
  return urn.includes("$kubernetes:")
    ? urn.split(`::${objectResourceName(rootName, "")}`)[1]
    : undefined;
}

/** Patterns for `--target` and `--exclude`. */
export function nodeUrns(node: string): string[] {
  const name = nodeResourceName(rootName, node);
  return [":*Node", resourceTypes.machine].flatMap((type) => [
    `**${type}::${name}`,
    `**${type}$**::${name}/*`,
  ]);
}

/** All that a worker on a host of the user's consists of. Unlike a pattern, each of these must exist. */
export function edgeWorkerUrns(stack: string, node: string, isInTailnet: boolean): string[] {
  const type = `urn:pulumi:${stack}::k3span::${resourceTypes.cluster}$${nodeTypes.worker}`;
  const name = nodeResourceName(rootName, node);
  const commands = ["host", "service"].map((part) => `$${hostCommandType}::${name}/${part}`);
  const device = isInTailnet ? [`$command:local:Command::${name}/tailnet`] : [];
  return [`::${name}`, ...device, ...commands].map((rest) => type + rest);
}

export function componentUrns(type: string): string[] {
  return [`**${type}**`];
}

/** A `deploy-manifests` set has a stack of its own, named after the cluster's. */
export function manifestStackName(cluster: string, set: string): string {
  return `${cluster}.manifests.${set}`;
}

/** What a set's objects are marked with. */
export function setOwner(set: string): string {
  return `manifests.${set}`;
}

/** The same for a stack of workloads alone. */
export function stackOwner(stack: string): string {
  return `stack.${stack}`;
}
