// A spec's nodes as components, and what is remembered of them.
import * as pulumi from "@pulumi/pulumi";
import pLimit from "p-limit";
import { selectServers, type ServerRoles } from "../../core/lifecycle/server-roles";
import { clusterMarks, type NodeState, nodeStateOf } from "../../core/lifecycle/node-state";
import { metricsServerCanRun } from "../../core/spec/firewall";
import { givesProviderId, machineChange } from "../../core/lifecycle/machines";
import { apiPort } from "../../core/k3s/config";
import { apiUrl } from "../../core/k3s/kubeconfig";
import { filterEntries, mapValues } from "../../core/objects";
import { filesOf } from "../../core/spec/host-files";
import type { ClusterMemory, NodeMemory } from "../../core/state/cluster-state";
import { endpointParts } from "../../core/spec/network-values";
import {
  defaults,
  hasPublicReach,
  type PlannedNode,
  serverConfig,
  usesOwnCloudController,
} from "../../core/spec/plan";
import type { Spec } from "../../core/spec/schema";
import type { JumpHosts } from "../../core/host/jump";
import { nodeResourceName } from "../../core/state/names";
import { CloudMachines, type CloudMachinesArgs } from "../clouds/cloud-machines";
import { loginAt } from "../clouds/edge";
import { inputsOf } from "../inputs/node-inputs";
import { ForeignServer } from "./foreign-server";
import { HaNode } from "./ha-node";
import type { JoiningNodeArgs } from "./joining-node";
import type { InternalNodeArgs, K3sNode, NodeArgs } from "./k3s-node";
import { internal, type WithInternal } from "../internal";
import { MasterNode, type MasterNodeArgs } from "./master-node";
import { machineFor } from "./node-machine";
import { NodeLifecycle } from "./node-lifecycle";
import { throwForUser } from "../user-error";
import { WorkerNode } from "./worker-node";
import { networkOf } from "../../core/spec/cloud-rules";
import type { TailnetSpec } from "../../core/spec/tailnet-schema";
import { tailnetArgs } from "./tailnet-args";
import { deferred } from "../../core/promises";
import { nodeMemory, type PreparedNode } from "./node-memory";

export interface ClusterNodesArgs extends CloudMachinesArgs {
  /** The nodes to register, servers before workers. */
  readonly plans: readonly PlannedNode[];
  readonly etcd: boolean;
  readonly jumpHosts: JumpHosts;
  readonly tailnet: TailnetSpec | undefined;
}

/**
 * A node's pending Outputs take about 1.5 MB until it has had its turn, so further workers are
 * declared only as earlier ones finish.
 */
export const workersAtOnce = 100;

export class ClusterNodes {
  /** The master, its successor, or a server that k3span did not build. */
  readonly bootstrap: MasterNode | ForeignServer;
  /** By name. */
  readonly servers = new Map<string, K3sNode>();
  readonly serverRoles: ServerRoles;
  readonly clouds: CloudMachines;
  /** Every node of the spec: from its resources or, if it is not registered, from before. */
  readonly memories: Record<string, pulumi.Input<NodeMemory>>;
  /** Apart from `memories`, as a preview knows these even when a node's Commands change. */
  readonly machineIds: Record<string, pulumi.Input<string | undefined>>;
  private readonly metricsServer: boolean | undefined;
  /** Those that this update registers, by name. */
  private readonly nodes = new Map<string, Promise<K3sNode>>();

  constructor(
    private readonly name: string,
    private readonly args: ClusterNodesArgs,
    private readonly parent: pulumi.Resource,
  ) {
    const { spec, identity, memory, etcd, plans, update } = args;
    this.clouds = new CloudMachines(name, args, parent);
    this.metricsServer = metricsServerCanRun(spec);
    this.memories = filterEntries(
      memory?.nodes ?? {},
      (_, node) => spec.nodes?.[node] !== undefined,
    );
    this.machineIds = mapValues(memory?.nodes ?? {}, ({ instanceId }) => instanceId);
    const { bootstrap } = (this.serverRoles = selectServers(spec, memory, update));

    const master = (this.bootstrap = bootstrap
      ? this.prepare(MasterNode, bootstrap, (rejoins) => ({
          identity,
          ha: etcd,
          successor: bootstrap.role === "ha",
          api: this.sharedEndpoint(),
          rejoin: this.rejoin(rejoins),
        }))()
      : this.foreignServer(spec.join as NonNullable<Spec["join"]>));
    // A restore stops all hosts together, and a cloud's controller may need the facts of all.
    const needsAll = update.operation?.kind === "restore" || usesOwnCloudController(spec);
    const limit = needsAll ? Infinity : workersAtOnce;
    // New workers wait for no rolling change, whose drains may need them.
    const [runningWorkers, newWorkers] = [pLimit(limit), pLimit(limit)];
    let lastServer: K3sNode | undefined;
    for (const plan of plans.filter((it) => it.name !== bootstrap?.name)) {
      const joining = (
        _: unknown,
        { via }: NodeState,
      ): Pick<JoiningNodeArgs, "master" | "after" | "via" | "bypassesApi"> => ({
        master,
        after: plan.role === "ha" ? lastServer : undefined,
        via: memory?.nodes[via ?? ""],
        // A virtual address is one of the servers' own network.
        bypassesApi: !!spec.apiVip && !!bootstrap && networkOf(plan) !== networkOf(bootstrap),
      });
      if (plan.role === "ha") {
        lastServer = this.prepare(HaNode, plan, joining)();
      } else {
        const declare = this.prepare(WorkerNode, plan, joining);
        const whenRoom = memory?.nodes[plan.name] ? runningWorkers : newWorkers;
        void whenRoom(() => declare()[internal].outcome);
      }
    }
  }

  /** The nodes, once each has had its turn and those that leave by force are out of the way. */
  async settled(): Promise<K3sNode[]> {
    const nodes = await Promise.all(this.nodes.values());
    await Promise.all(nodes.map((node) => node[internal].outcome));
    await this.args.identity[internal].lifecycle.forceRemovals().catch(throwForUser);
    return nodes;
  }

  /** `memories`, with what each node has been left with by this update. */
  async finalMemories(): Promise<Record<string, pulumi.Input<NodeMemory>>> {
    const { memory, update } = this.args;
    const final = { ...this.memories };
    for (const [name, node] of this.nodes) {
      const { exists, ...outcome } = await (await node)[internal].outcome;
      const was = memory?.nodes[name];
      // Such an update passes no judgement on the servers, which may be ahead of the record.
      const { behind, applied } = update.isTargeted && was ? was : outcome;
      const known = pulumi.output(this.memories[name] as pulumi.Input<NodeMemory>);
      if (exists) final[name] = known.apply((it) => ({ ...it, behind, applied }));
      else if (was) final[name] = was;
      else delete final[name];
    }
    return final;
  }

  /** By node. One that this update does not register keeps those that it has. */
  async cloudLabels(): Promise<Record<string, Record<string, string> | undefined>> {
    const { spec, memory } = this.args;
    const entries = Object.keys(spec.nodes ?? {}).map(async (name) => {
      const labels = await this.clouds.facts.get(name)?.labels;
      return [name, labels ?? memory?.nodes[name]?.labels] as const;
    });
    return Object.fromEntries(await Promise.all(entries));
  }

  get joined(): pulumi.Output<ClusterMemory["joined"]> {
    const { join } = this.args.spec;
    const { shell } = this.bootstrap;
    if (!join) return pulumi.output(undefined);
    return pulumi.output({
      host: join.host,
      hasLogin: !!shell,
      hostKey: shell && pulumi.output(shell.connection).apply(({ hostKey }) => hostKey),
    });
  }

  private foreignServer({ host, token, ssh }: NonNullable<Spec["join"]>): ForeignServer {
    const { identity, memory } = this.args;
    const machine = ssh && {
      ...loginAt(host, { ...defaults.ssh, ...ssh }),
      pinnedHostKey: memory?.joined?.hostKey,
    };
    return new ForeignServer(
      this.name,
      { identity, host, token, machine },
      { parent: this.parent },
    );
  }

  /** Makes a node's lifecycle and its machine, and gives the function that declares its component. */
  private prepare<T extends K3sNode, A>(
    Node: new (name: string, args: NodeArgs & A, opts: pulumi.ComponentResourceOptions) => T,
    plan: PlannedNode,
    roleArgs: (rejoins: pulumi.Output<true | undefined>, state: NodeState) => A,
  ): () => T {
    const { spec, memory, update, identity, etcd } = this.args;
    const { name } = plan;
    const was = memory?.nodes[name];
    const state = nodeStateOf(name, spec, memory, this.serverRoles, update);
    const { operation, updatedNodes = [] } = update;
    const named = operation && "nodes" in operation ? operation.nodes : updatedNodes;
    const lifecycle = new NodeLifecycle(identity[internal].lifecycle, {
      name,
      role: plan.role,
      isBootstrap: name === this.serverRoles.bootstrap?.name,
      etcd,
      marks: { ...clusterMarks(memory, update), repaired: state.repaired },
      machineChange: machineChange(plan, was, update),
      hasProviderId:
        givesProviderId(plan, spec) || inputsOf(plan).machine?.providerId !== undefined,
      isBooting: operation?.kind === "repair" && operation.started?.includes(name),
      fixesHost: plan.fixHost ?? spec.fixHosts,
      isNamed: named.includes(name) || was?.isAdopting,
    });
    const machine = machineFor(plan, state, lifecycle.machineTurn, {
      ...this.args,
      clouds: this.clouds,
    });
    const declared = deferred<K3sNode>();
    const remembered = deferred<pulumi.Output<NodeMemory>>();
    this.nodes.set(name, declared.promise);
    this.machineIds[name] = machine.id;
    this.memories[name] = pulumi.output(remembered.promise);

    return () => {
      // A server on another machine than its last has no data, whatever was asked for.
      const rejoins = pulumi
        .output(machine.id)
        .apply((id) => state.rejoins ?? (was && id !== was.instanceId ? true : undefined));
      const prepared = { plan, state, machine, lifecycle };
      const node = new Node(
        nodeResourceName(this.name, name),
        { ...this.nodeArgs(prepared), ...roleArgs(rejoins, state) },
        { parent: this.parent },
      );
      if (plan.role !== "worker") this.servers.set(name, node);
      declared.resolve(node);
      remembered.resolve(nodeMemory(prepared, { node, rejoins, clouds: this.clouds }));
      return node;
    };
  }

  private nodeArgs(prepared: PreparedNode): WithInternal<NodeArgs, InternalNodeArgs> {
    const { plan, state, machine, lifecycle } = prepared;
    const { spec, memory } = this.args;
    const { name, config, taints, registries = spec.registries, proxy = spec.proxy } = plan;
    const leader = this.servers.get(this.serverRoles.leader ?? "");
    const vip = plan.role !== "worker" ? spec.apiVip : undefined;
    return {
      machine,
      nodeName: name,
      config,
      taints,
      registries,
      proxy,
      packages: [
        ...(spec.packages ?? []),
        ...(plan.packages ?? []),
        ...(vip ? ["keepalived"] : []),
      ],
      files: filesOf(plan, spec),
      metricsServer: this.metricsServer,
      revision: state.revision,
      [internal]: {
        lifecycle,
        password: state.password,
        registration: this.clouds.registrations.get(name),
        tailnet: tailnetArgs(this.args, prepared, leader?.[internal].tailnet),
        vip: vip ? { address: vip, isNew: lifecycle.isBootstrap && !memory } : undefined,
      },
    };
  }

  private sharedEndpoint(): MasterNodeArgs["api"] {
    const { spec } = this.args;
    if (spec.apiEndpoint) return endpointParts(spec.apiEndpoint);
    // A worker in a tailnet may be carried off the servers' network.
    if (spec.apiVip) return { host: spec.apiVip, joinThrough: spec.reach !== "tailnet" };
    const host = this.clouds.apiAddress;
    // A cloud's balancer is public, and only with public reach are the nodes admitted from there.
    return host && { host, joinThrough: hasPublicReach(spec) };
  }

  private rejoin(rejoins: pulumi.Output<true | undefined>): MasterNodeArgs["rejoin"] {
    const { spec, memory } = this.args;
    const { peer } = this.serverRoles;
    if (!memory || !peer) return undefined;
    const server = apiUrl(peer.privateAddress, apiPort(serverConfig(spec)));
    return rejoins.apply((yes) => yes && { server, caHash: memory.caHash });
  }
}
