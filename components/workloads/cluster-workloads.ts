// A spec's workloads, tied to the cluster that the same update builds.
import * as pulumi from "@pulumi/pulumi";
import { disables } from "../../core/k3s/config";
import { type ClusterFacts, clusterFacts, type KnownOfCluster } from "../../core/manifests/facts";
import { packagedAddons } from "../../core/kube/addons";
import { KubeApi } from "../../core/kube/api";
import { deleteInventory } from "../../core/kube/inventory";
import { inspectObjects } from "../../core/kube/inspect-objects";
import { renderWorkloads } from "../../core/manifests/render";
import type { WorkloadSet } from "../../core/manifests/workload-set";
import type { ClusterMemory } from "../../core/state/cluster-state";
import { serverConfig } from "../../core/spec/plan";
import type { Spec } from "../../core/spec/schema";
import { hasWorkloads } from "../../core/spec/workload-schemas";
import type { ClusterIdentity } from "../cluster-identity";
import { withoutStandIns } from "../inputs/stand-ins";
import { internalArgs } from "../internal";
import { valueIfKnown } from "../known-values";
import { deleteKubeconfigCopiesAtExit } from "./kubeconfig-copies";
import { throwForUser } from "../user-error";
import { Workloads, type InternalWorkloadsArgs } from "./workloads";

interface BuiltCluster {
  readonly identity: ClusterIdentity;
  readonly kubeconfig: pulumi.Output<string>;
  /** Known once every host has been seen, which waits for no node to start. */
  readonly known: pulumi.Input<KnownOfCluster>;
  readonly nodesReady: pulumi.Output<unknown>;
}

/** What earlier updates have left. */
interface History {
  readonly memory: ClusterMemory | undefined;
  readonly hasUnsavedObjects: boolean | undefined;
}

export class ClusterWorkloads {
  private readonly draft: WorkloadSet;
  private usesFacts = false;

  /** Renders with what is known so far, so that a mistake is found before anything is registered. */
  constructor(
    private readonly clusterName: string,
    private readonly spec: Spec,
    private readonly baseDir: string,
    private readonly history: History,
  ) {
    this.draft = this.render(history.memory);
  }

  /** Gives what the next update must know of this one's workloads. */
  register(
    name: string,
    { identity, known, nodesReady, ...built }: BuiltCluster,
    parent: pulumi.Resource,
  ): pulumi.Output<ClusterMemory["releases"]> {
    const kubeconfig = withoutStandIns(built.kubeconfig);
    const { memory, hasUnsavedObjects } = this.history;
    const lastReleases = memory?.releases ?? (hasUnsavedObjects ? [] : undefined);
    const config = serverConfig(this.spec);
    // What a server that k3span did not build disables is not in the spec.
    const disabledAddons = this.spec.join
      ? undefined
      : packagedAddons.filter((addon) => disables(config, addon));
    // They do not wait for Ready nodes, since a network plugin among them may be what it takes.
    const declare = (rendered: InternalWorkloadsArgs["rendered"]): pulumi.Output<string[]> =>
      new Workloads(
        name,
        {
          kubeconfig,
          clusterId: identity.clusterId,
          ...internalArgs<InternalWorkloadsArgs>({
            rendered,
            nodesReady,
            lastReleases,
            disabledAddons,
            hasUnsavedObjects,
          }),
        },
        { parent, deletedWith: identity.lifetime },
      ).releases;

    if (hasWorkloads(this.spec)) {
      return declare(
        this.usesFacts
          ? valueIfKnown(known).then((it) => (it ? this.render(it) : this.draft))
          : this.draft,
      );
    }
    // The engine starts the provider by itself, to delete the last workloads.
    void valueIfKnown(kubeconfig).then((it) => it && deleteKubeconfigCopiesAtExit(it));
    if (!lastReleases) return pulumi.output(undefined);
    const isNeeded = this.checkLeaving(name, kubeconfig, lastReleases).catch(throwForUser);
    return pulumi.output(isNeeded.then((it) => (it ? declare(this.draft) : undefined)));
  }

  /**
   * With the last workload gone there is no component, but there is still data to guard.
   * True if it takes one more update with the component, to settle the objects that others hold
   * or that the state does not know.
   */
  private async checkLeaving(
    owner: string,
    access: pulumi.Output<string>,
    lastReleases: string[],
  ): Promise<boolean> {
    const kubeconfig = await valueIfKnown(access);
    if (!kubeconfig) return false;
    const api = new KubeApi(kubeconfig);
    const isDryRun = pulumi.runtime.isDryRun();
    const { removed, warnings } = await inspectObjects(api, this.draft, {
      owner,
      isDryRun,
      lastReleases,
    });
    if (this.history.hasUnsavedObjects && removed.length > 0) return true;
    if (removed.some(({ isKept, wasOwned, settle }) => isKept === wasOwned || settle)) return true;
    for (const message of warnings) void pulumi.log.warn(message);
    if (!isDryRun) await deleteInventory(api, owner);
    return false;
  }

  private render(known: KnownOfCluster | undefined): WorkloadSet {
    let facts: ClusterFacts | undefined;
    return renderWorkloads(this.spec, this.baseDir, () => {
      this.usesFacts = true;
      return (facts ??= clusterFacts(this.clusterName, this.spec, known));
    });
  }
}
