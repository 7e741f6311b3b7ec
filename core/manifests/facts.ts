// What templates and hooks know of the cluster.
import { isIP } from "node:net";
import { withoutUndefined } from "../objects";
import { defaults, plannedNodes } from "../spec/plan";
import type { Role, Spec } from "../spec/schema";

export interface NodeFacts {
  readonly name: string;
  readonly role: Role;
  readonly cloud: string;
  readonly group?: string | undefined;
  readonly labels: Readonly<Record<string, string>>;
  readonly privateAddress: string;
  readonly publicAddress: string;
}

export interface ClusterFacts {
  readonly name: string;
  readonly k3sVersion: string;
  /** The public address of the server that nodes join. */
  readonly masterIp: string;
  /** The master, the other servers, then the workers. */
  readonly nodes: readonly NodeFacts[];
}

/** The part of a cluster's stored state that facts are made from. */
export interface KnownOfCluster {
  readonly nodes?: Readonly<Record<string, Pick<NodeFacts, "privateAddress" | "publicAddress">>>;
  readonly version?: { readonly release: string };
  readonly front?: string | undefined;
}

/** A node that `known` lacks has yet to be made. Its host, or an address for examples, stands in. */
export function clusterFacts(name: string, spec: Spec, known: KnownOfCluster = {}): ClusterFacts {
  const nodes = plannedNodes(spec).map((plan, index): NodeFacts => {
    const { role, cloud, group, labels = {}, host = "" } = plan;
    const guess = isIP(host) ? host : `192.0.2.${(index % 254) + 1}`;
    const { privateAddress = guess, publicAddress = guess } = known.nodes?.[plan.name] ?? plan;
    const node = { name: plan.name, role, cloud, group, labels, privateAddress, publicAddress };
    return withoutUndefined(node);
  });
  const front = nodes.find((node) => node.name === known.front) ?? nodes[0];
  return {
    name,
    k3sVersion: known.version?.release ?? spec.k3s?.version ?? defaults.version,
    masterIp: spec.join?.host ?? front?.publicAddress ?? "",
    nodes,
  };
}
