import * as pulumi from "@pulumi/pulumi";
import { readManifests } from "../core/manifests/read";
import { filterEntries } from "../core/records";
import { checkSpec } from "../core/spec/check";
import { configWarnings } from "../core/spec/config-rules";
import type { ClusterMemory, NodeMemory } from "../core/spec/memory";
import { defaults, type PlannedNode, plannedNodes, wantsEtcd } from "../core/spec/plan";
import type { Spec, SpecInput } from "../core/spec/schema";
import { checkTransition, foundingSettings } from "../core/spec/transitions";
import { nodeResourceName, resourceTypes } from "../core/stack/names";
import { type NodeInfo, nodeInfos } from "../core/stack/outputs";
import { edgeMachine } from "./clouds/edge";
import { ClusterIdentity } from "./cluster-identity";
import { HaNode } from "./ha-node";
import type { K3sNode, NodeArgs } from "./k3s-node";
import type { Machine } from "./machine";
import { MasterNode } from "./master-node";
import { Roster } from "./roster";
import { forUser } from "./user-error";
import { WorkerNode } from "./worker-node";
import { Workloads } from "./workloads";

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
  /** For a targeted update: the only workers to register. @default all */
  readonly onlyWorkers?: readonly string[] | undefined;
  /** For a targeted update: nodes that are not in `nodes` and must not be retired. */
  readonly sparedNodes?: readonly string[] | undefined;
}

interface Member {
  readonly plan: PlannedNode;
  readonly machine: Machine;
  readonly node: K3sNode;
}

/** A whole k3s cluster: its nodes, and the manifests on it. */
export class Cluster extends pulumi.ComponentResource {
  readonly clusterName: string;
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
  /** What the next update should be given as `memory`; a secret. */
  readonly memory: pulumi.Output<ClusterMemory>;

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    const {
      clusterName = name,
      baseDir = process.cwd(),
      memory,
      onlyWorkers,
      sparedNodes,
      ...input
    } = args;
    // Everything is checked before anything is registered.
    const spec = forUser(() => checkSpec(input, baseDir));
    forUser(() => checkTransition(spec, memory));
    const manifests = forUser(() => readManifests(spec.manifests ?? [], baseDir));

    super(resourceTypes.cluster, name, {}, opts);
    for (const warning of configWarnings(spec)) void pulumi.log.warn(warning, this);

    const { reach, timeouts } = spec;
    const identity = new ClusterIdentity(
      name,
      { ...spec.k3s, clusterName, reach, timeouts, memory },
      { parent: this },
    );
    // k3s never goes back to SQLite, and dropping the key would restart the master.
    const etcd = wantsEtcd(spec) || memory?.etcd === true;
    const plans = plannedNodes(spec).filter(
      (plan) => plan.role !== "worker" || (onlyWorkers?.includes(plan.name) ?? true),
    );
    const { master, members } = this.createNodes(name, plans, identity, etcd, memory);
    const roster = new Roster(
      name,
      {
        master,
        wanted: spec.nodes ?? {},
        after: members.map(({ node }) => node),
        spared: sparedNodes,
      },
      { parent: this },
    );
    if (manifests.manifests.length > 0) {
      // They do not wait for Ready nodes, since a network plugin among them may be what it takes.
      new Workloads(
        name,
        { kubeconfig: master.kubeconfig, clusterId: identity.clusterId, manifests },
        { parent: this, deletedWith: identity.lifetime },
      );
    }

    const nodes = nodeMemories(spec, members, memory);
    this.clusterName = clusterName;
    this.apiEndpoint = master.apiEndpoint;
    this.masterIp = master.publicAddress;
    this.k3sVersion = identity.release;
    this.kubeconfig = master.kubeconfig;
    this.k3sToken = identity.token;
    this.nodes = pulumi.unsecret(roster.done.apply(() => nodes).apply(nodeInfos));
    this.memory = pulumi.secret(
      roster.done.apply(() =>
        pulumi.output({
          clusterId: identity.clusterId,
          token: identity.token,
          version: { requested: spec.k3s?.version ?? defaults.version, release: identity.release },
          etcd,
          founding: foundingSettings(spec),
          nodes,
        }),
      ),
    );
    this.registerOutputs();
  }

  /** `plans` has the master first and the workers last, so each node starts after the last server. */
  private createNodes(
    cluster: string,
    plans: readonly PlannedNode[],
    identity: ClusterIdentity,
    etcd: boolean,
    memory: ClusterMemory | undefined,
  ): { master: MasterNode; members: Member[] } {
    const members: Member[] = [];
    const create = <T extends K3sNode, A>(
      Node: new (name: string, args: NodeArgs & A, opts: pulumi.ComponentResourceOptions) => T,
      plan: PlannedNode,
      roleArgs: A,
    ): T => {
      const machine = edgeMachine(plan, memory?.nodes[plan.name]);
      const args = {
        machine,
        nodeName: plan.name,
        config: plan.config,
        taints: plan.taints,
        ...roleArgs,
      };
      const node = new Node(nodeResourceName(cluster, plan.name), args, { parent: this });
      members.push({ plan, machine, node });
      return node;
    };

    const [founder, ...joiners] = plans as [PlannedNode, ...PlannedNode[]];
    const master = create(MasterNode, founder, { identity, ha: etcd });
    let lastServer: K3sNode = master;
    for (const plan of joiners) {
      if (plan.role === "ha") lastServer = create(HaNode, plan, { master, after: lastServer });
      else create(WorkerNode, plan, { master, after: lastServer });
    }
    return { master, members };
  }
}

/** What is known of each node: from its resources or, if it is not registered, from before. */
function nodeMemories(
  spec: Spec,
  members: readonly Member[],
  before: ClusterMemory | undefined,
): pulumi.Output<Record<string, NodeMemory>> {
  const registered = members.map(({ plan, machine, node }) => {
    const memory = {
      role: plan.role,
      cloud: plan.cloud ?? "edge",
      host: plan.host,
      port: plan.ssh.port,
      hostKey: node.hostKey,
      hostAddress: plan.publicAddress ? undefined : machine.publicAddress,
      privateAddress: node.privateAddress,
      publicAddress: node.publicAddress,
    };
    return [plan.name, pulumi.output(memory)] as const;
  });
  const kept = filterEntries(before?.nodes ?? {}, (_, name) => spec.nodes?.[name] !== undefined);
  return pulumi.output({ ...kept, ...Object.fromEntries(registered) });
}
