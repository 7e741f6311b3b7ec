import * as pulumi from "@pulumi/pulumi";
import { filterEntries } from "../core/objects";
import type { Spec } from "../core/spec/schema";
import { workloadKeys } from "../core/spec/workload-schemas";
import { encodeExport, withinStack } from "../core/state/exported-record";
import { encodeRecord } from "../core/state/record";
import type { Cluster } from "./cluster";

/** What the `k3span` command needs to know of a Cluster in a user's own stack; a secret. */
export function recordOf(cluster: Cluster, checked: Promise<Spec>): pulumi.Output<string> {
  const {
    urn,
    memory,
    clusterName,
    masterIp,
    apiEndpoint,
    k3sVersion,
    nodes,
    kubeconfig,
    k3sToken,
  } = cluster;
  const outputs = { clusterName, masterIp, apiEndpoint, k3sVersion, nodes, kubeconfig, k3sToken };
  const encoded = pulumi.output({ urn, memory, outputs }).apply(async (known) => {
    // No command that reads a cluster needs its workloads.
    const file = filterEntries<unknown>(await checked, (_, key) => !workloadKeys.includes(key));
    const record = encodeRecord({ file, added: {}, removed: [], memory: known.memory });
    return encodeExport({ resource: withinStack(known.urn), outputs: known.outputs, record });
  });
  return pulumi.secret(encoded);
}
