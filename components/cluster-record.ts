import * as pulumi from "@pulumi/pulumi";
import { filterEntries } from "../core/objects";
import type { Spec } from "../core/spec/schema";
import { workloadKeys } from "../core/spec/workload-schemas";
import { encodeExport, withinStack } from "../core/state/exported-record";
import type { ClusterOutputs } from "../core/state/outputs";
import { encodeRecord } from "../core/state/record";
import type { Cluster } from "./cluster";

/** The outputs that a stack with this cluster has, beside its record. */
export function stackOutputsOf(cluster: Cluster): Pick<Cluster, keyof ClusterOutputs> {
  const { clusterName, masterIp, apiEndpoint, k3sVersion, nodes, kubeconfig, k3sToken } = cluster;
  return { clusterName, masterIp, apiEndpoint, k3sVersion, nodes, kubeconfig, k3sToken };
}

/** What the `k3span` command needs to know of a Cluster in a user's own stack; a secret. */
export function recordOf(cluster: Cluster, checked: Promise<Spec>): pulumi.Output<string> {
  const { urn, memory } = cluster;
  const outputs = stackOutputsOf(cluster);
  const encoded = pulumi.output({ urn, memory, outputs }).apply(async (known) => {
    // No command that reads a cluster needs its workloads.
    const file = filterEntries<unknown>(await checked, (_, key) => !workloadKeys.includes(key));
    const record = encodeRecord({ file, added: {}, removed: [], memory: known.memory });
    return encodeExport({ resource: withinStack(known.urn), outputs: known.outputs, record });
  });
  return pulumi.secret(encoded);
}
