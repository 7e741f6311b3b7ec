import { mapValues, withoutUndefined } from "../objects";
import type { ClusterMemory } from "./cluster-state";
import type { Role } from "../spec/schema";

/** A node as the `nodes` output describes it. */
export interface NodeInfo {
  readonly role: Role;
  readonly cloud: string;
  readonly group?: string;
  /** The name or address that SSH goes to. */
  readonly host: string;
  readonly privateAddress: string;
  readonly publicAddress: string;
  /** The cloud's id of its machine. */
  readonly instanceId?: string;
}

export function nodeInfos(nodes: ClusterMemory["nodes"]): Record<string, NodeInfo> {
  return mapValues(
    nodes,
    ({ role, cloud, group, host, privateAddress, publicAddress, instanceId }) =>
      withoutUndefined({ role, cloud, group, host, privateAddress, publicAddress, instanceId }),
  );
}

/** The outputs of a cluster's stack, apart from the record. */
export interface ClusterOutputs {
  readonly clusterName: string;
  readonly masterIp: string;
  readonly apiEndpoint: string;
  readonly k3sVersion: string;
  readonly nodes: Record<string, NodeInfo>;
  /** A secret. */
  readonly kubeconfig: string;
  /** A secret. */
  readonly k3sToken: string;
}
