import * as pulumi from "@pulumi/pulumi";
import { K3spanError, problemsError } from "../core/errors";
import { type ClusterFacts, clusterFacts } from "../core/manifests/facts";
import { cloudWarnings, credentialProblems } from "../core/spec/cloud-rules";
import { configWarnings } from "../core/spec/config-rules";
import { isCloudNode } from "../core/spec/plan";
import { serverWarnings } from "../core/spec/rules";
import type { Spec } from "../core/spec/schema";
import type { ClusterMemory } from "../core/state/cluster-state";
import { resourceTypes } from "../core/state/names";
import type { NodeInfo } from "../core/state/outputs";
import { checkCluster } from "./checked-cluster";
import { callersProvider } from "./clouds/providers";
import type { ClusterArgs } from "./cluster-args";
import { recordOf } from "./cluster-record";
import {
  type ClusterOutputs,
  type ClusterResourcesArgs,
  registerClusterResources,
} from "./cluster-resources";
import { resourcesOf } from "./inputs/node-inputs";
import { withoutStandIns } from "./inputs/stand-ins";
import { throwForUser } from "./user-error";
import { offerDraft } from "./workloads/draft-facts";
import { kubernetesProvider } from "./workloads/kubernetes-provider";

/** A whole k3s cluster: its nodes, and the workloads on it. */
export class Cluster extends pulumi.ComponentResource {
  readonly clusterName: string;
  /** Stays the same for the cluster's life. */
  readonly clusterId: pulumi.Output<string>;
  /** The master's address for other nodes and for users. */
  readonly masterIp: pulumi.Output<string>;
  readonly apiEndpoint: pulumi.Output<string>;
  readonly k3sVersion: pulumi.Output<string>;
  /** By name, once all are Ready. */
  readonly nodes: pulumi.Output<Record<string, NodeInfo>>;
  /** A secret. Known as soon as the master runs. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The servers' token, a secret. */
  readonly k3sToken: pulumi.Output<string>;
  /** For the `cluster` of further Workloads. */
  readonly facts: pulumi.Output<ClusterFacts>;
  /** What the next update should be given as `memory`; a secret. */
  readonly memory: pulumi.Output<ClusterMemory>;

  // Truly private: Pulumi would export the other fields of a Cluster that a program exports.
  readonly #name: string;
  readonly #outline: Spec;
  readonly #spec: Promise<Spec>;
  #provider: pulumi.ProviderResource | undefined;

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    // What can be checked at once is, before anything is registered.
    const { outline, complete, dependsOn } = checkCluster(name, args);
    super(resourceTypes.cluster, name, {}, pulumi.mergeOptions(opts, { dependsOn }));
    this.#name = name;
    this.#outline = outline;
    this.#spec = Promise.resolve(complete).then(({ spec }) => spec);

    const outputs =
      complete instanceof Promise
        ? complete.then((it) => this.#register(it))
        : this.#register(complete);
    const output = <T>(pick: (all: ClusterOutputs) => pulumi.Output<T>): pulumi.Output<T> =>
      outputs instanceof Promise
        ? withoutStandIns(pulumi.output(outputs.then(pick)) as pulumi.Output<T>)
        : pick(outputs);
    this.clusterName = args.clusterName ?? name;
    this.clusterId = output((it) => it.clusterId);
    this.facts = output((it) => it.facts);
    this.apiEndpoint = output((it) => it.apiEndpoint);
    this.masterIp = output((it) => it.masterIp);
    this.k3sVersion = output((it) => it.k3sVersion);
    this.kubeconfig = output((it) => it.kubeconfig);
    this.k3sToken = pulumi.secret(output((it) => it.k3sToken));
    this.nodes = output((it) => it.nodes);
    this.memory = output((it) => it.memory);
    offerDraft(this.facts, async () =>
      clusterFacts(this.clusterName, await this.#spec, args.memory),
    );
  }

  /** A Kubernetes provider for this cluster. Only a program that reads this has one. */
  get provider(): pulumi.ProviderResource {
    const { join } = this.#outline;
    // With an empty kubeconfig, the provider would use whichever cluster kubectl does.
    if (join && !join.ssh) {
      const message = `Cluster ${this.clusterName} has no kubeconfig for a provider. Give join.ssh, a login on the server that it joins.`;
      throwForUser(new K3spanError("invalid-input", message));
    }
    return (this.#provider ??= kubernetesProvider(
      `${this.#name}-provider`,
      { kubeconfig: this.kubeconfig, clusterIdentifier: this.clusterId },
      // The facts come from every host, so `destroy` deletes the provider's objects while all nodes run.
      { parent: this, dependsOn: resourcesOf(this.facts) },
    ));
  }

  /** Export it as `k3span`, and `k3span status` and the like work on this stack. A secret. */
  get record(): pulumi.Output<string> {
    return recordOf(this, this.#spec);
  }

  #register(args: ClusterResourcesArgs): ClusterOutputs {
    const { spec, plans } = args;
    const needLogin = plans.filter(
      (plan) => isCloudNode(plan) && !callersProvider(this, plan.cloud, plan.settings),
    );
    const missing = credentialProblems(needLogin, process.env);
    if (missing.length > 0)
      throwForUser(problemsError("invalid-input", "Cloud credentials are missing", missing));
    for (const warning of [
      ...configWarnings(spec),
      ...serverWarnings(spec),
      ...cloudWarnings(spec),
    ])
      void pulumi.log.warn(warning, this);

    const outputs = registerClusterResources(this.#name, args, this);
    this.registerOutputs();
    return outputs;
  }
}
