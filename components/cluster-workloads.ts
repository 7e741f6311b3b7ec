// A spec's workloads, tied to the cluster that the same update builds.
import * as pulumi from "@pulumi/pulumi";
import { type ClusterFacts, clusterFacts, type KnownOfCluster } from "../core/manifests/facts";
import { KubeApi } from "../core/manifests/live/api";
import { survey } from "../core/manifests/live/survey";
import { renderWorkloads } from "../core/manifests/render";
import type { WorkloadSet } from "../core/manifests/workload-set";
import type { ClusterMemory } from "../core/spec/memory";
import type { Spec } from "../core/spec/schema";
import { hasWorkloads } from "../core/spec/workload-schemas";
import type { ClusterIdentity } from "./cluster-identity";
import { valueIfKnown } from "./known-values";
import { throwForUser } from "./user-error";
import { Workloads } from "./workloads";

interface BuiltCluster {
  readonly identity: ClusterIdentity;
  readonly kubeconfig: pulumi.Output<string>;
  /** Known once every host has been seen, which waits for no node to start. */
  readonly known: pulumi.Input<KnownOfCluster>;
  readonly nodesReady: pulumi.Output<unknown>;
}

export class ClusterWorkloads {
  private readonly draft: WorkloadSet;
  private usesFacts = false;

  /** Renders with what is known so far, so that a mistake is found before anything is registered. */
  constructor(
    private readonly clusterName: string,
    private readonly spec: Spec,
    private readonly baseDir: string,
    private readonly memory: ClusterMemory | undefined,
  ) {
    this.draft = this.render(memory);
  }

  /** Gives what the next update must know of this one's workloads. */
  register(
    name: string,
    { identity, kubeconfig, known, nodesReady }: BuiltCluster,
    parent: pulumi.Resource,
  ): pulumi.Output<ClusterMemory["releases"]> {
    const lastReleases = this.memory?.releases;
    if (!hasWorkloads(this.spec))
      return pulumi.output(lastReleases && this.checkLeaving(name, kubeconfig, lastReleases));
    const rendered = this.usesFacts
      ? valueIfKnown(known).then((it) => (it ? this.render(it) : this.draft))
      : this.draft;
    // They do not wait for Ready nodes, since a network plugin among them may be what it takes.
    return new Workloads(
      name,
      { kubeconfig, clusterId: identity.clusterId, rendered, nodesReady, lastReleases },
      { parent, deletedWith: identity.lifetime },
    ).releases;
  }

  /** With the last workload gone there is no component, but there is still data to guard. */
  private async checkLeaving(
    owner: string,
    access: pulumi.Output<string>,
    lastReleases: string[],
  ): Promise<undefined> {
    const kubeconfig = await valueIfKnown(access);
    if (kubeconfig)
      await survey(new KubeApi(kubeconfig), this.draft, owner, lastReleases).catch(throwForUser);
    return undefined;
  }

  private render(known: KnownOfCluster | undefined): WorkloadSet {
    let facts: ClusterFacts | undefined;
    return renderWorkloads(this.spec, this.baseDir, () => {
      this.usesFacts = true;
      return (facts ??= clusterFacts(this.clusterName, this.spec, known));
    });
  }
}
