import * as pulumi from "@pulumi/pulumi";
import type { UpdateOptions } from "../core/state/operation";
import type { Change } from "../core/lifecycle/safeguards";
import { cloudWarnings, credentialProblems } from "../core/spec/cloud-rules";
import { problemsError } from "../core/errors";
import type { ClusterFacts } from "../core/manifests/facts";
import { checkSpec } from "../core/spec/check";
import { configWarnings } from "../core/spec/config-rules";
import type { ClusterMemory } from "../core/state/cluster-state";
import { plannedNodes } from "../core/spec/plan";
import { serverWarnings } from "../core/spec/rules";
import type { SpecInput } from "../core/spec/schema";
import { checkTransition } from "../core/lifecycle/transitions";
import { resourceTypes } from "../core/state/names";
import type { NodeInfo } from "../core/state/outputs";
import { registerClusterResources } from "./cluster-resources";
import { internal, type WithInternal } from "./internal";
import { ClusterWorkloads } from "./workloads/cluster-workloads";
import { forUser, throwForUser } from "./user-error";

/** The keys of the stack's config (docs/configuration.md), and these. */
export interface ClusterArgs extends Readonly<SpecInput> {
  /** The cluster's name in its kubeconfig. @default the resource's name */
  readonly clusterName?: string | undefined;
  /** Where relative paths start. @default the current folder */
  readonly baseDir?: string | undefined;
  /**
   * The `memory` output of the last update. With it, known hosts are not contacted again and
   * harmful changes are refused in the preview; without it, the hosts refuse them.
   */
  readonly memory?: ClusterMemory | undefined;
}

/** What the `k3span` command's own program adds. */
export interface InternalClusterArgs {
  /** For a targeted update: the only workers to register. @default all */
  readonly onlyWorkers?: readonly string[] | undefined;
  /** For a targeted update: nodes that are not in `nodes` and must not be retired. */
  readonly sparedNodes?: readonly string[] | undefined;
  /** For a targeted update: register no workloads, and read none of their files. @default false */
  readonly withoutWorkloads?: boolean | undefined;
  /** What the `k3span` command asks for beyond the spec, and what was found on the hosts. */
  readonly update?: (UpdateOptions & Pick<Change, "abandoned">) | undefined;
}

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

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    const {
      clusterName = name,
      baseDir = process.cwd(),
      memory,
      [internal]: { onlyWorkers, sparedNodes, withoutWorkloads, update = {} } = {},
      ...input
    } = args as WithInternal<ClusterArgs, InternalClusterArgs>;
    // Everything is checked before anything is registered.
    const spec = forUser(() => checkSpec(input, baseDir, { running: memory !== undefined }));
    forUser(() => checkTransition(spec, memory, update));
    const workloads = withoutWorkloads
      ? undefined
      : forUser(() => new ClusterWorkloads(clusterName, spec, baseDir, memory));
    const plans = plannedNodes(spec).filter(
      (plan) => plan.role !== "worker" || (onlyWorkers?.includes(plan.name) ?? true),
    );
    const missing = credentialProblems(plans, process.env);
    if (missing.length > 0)
      throwForUser(problemsError("invalid-input", "Cloud credentials are missing", missing));

    super(resourceTypes.cluster, name, {}, opts);
    for (const warning of [
      ...configWarnings(spec),
      ...serverWarnings(spec),
      ...cloudWarnings(spec),
    ])
      void pulumi.log.warn(warning, this);

    const outputs = registerClusterResources(
      name,
      { clusterName, spec, plans, memory, update, sparedNodes, workloads },
      this,
    );
    this.clusterName = clusterName;
    this.clusterId = outputs.clusterId;
    this.facts = outputs.facts;
    this.apiEndpoint = outputs.apiEndpoint;
    this.masterIp = outputs.masterIp;
    this.k3sVersion = outputs.k3sVersion;
    this.kubeconfig = outputs.kubeconfig;
    this.k3sToken = outputs.k3sToken;
    this.nodes = outputs.nodes;
    this.memory = outputs.memory;
    this.registerOutputs();
  }
}
