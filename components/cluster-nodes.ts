// A spec's nodes as components, and what is remembered of them.
import * as pulumi from "@pulumi/pulumi";
import { machineShape } from "../core/clouds/machines";
import { apiUrl } from "../core/k3s/kubeconfig";
import { apiPort } from "../core/k3s/config";
import { filterEntries, mapValues } from "../core/records";
import type { ClusterMemory, NodeMemory } from "../core/spec/memory";
import { endpointParts } from "../core/spec/network-values";
import { defaults, isCloudNode, type PlannedNode, serverConfig } from "../core/spec/plan";
import type { Spec } from "../core/spec/schema";
import { nodeResourceName } from "../core/stack/names";
import { CloudMachines, type CloudMachinesArgs } from "./clouds/cloud-machines";
import { edgeMachine, loginAt } from "./clouds/edge";
import { ForeignServer } from "./foreign-server";
import { HaNode } from "./ha-node";
import type { K3sNode, NodeArgs } from "./k3s-node";
import type { Machine } from "./machine";
import { MasterNode, type MasterNodeArgs } from "./master-node";
import { pinnedKeyOf } from "./pinned-connection";
import { WorkerNode } from "./worker-node";

export interface ClusterNodesArgs extends CloudMachinesArgs {
  /** The nodes to register: the master first and the workers last. */
  readonly plans: readonly PlannedNode[];
  readonly etcd: boolean;
}

export class ClusterNodes {
  readonly master: MasterNode | ForeignServer;
  readonly all: K3sNode[] = [];
  readonly clouds: CloudMachines;
  /** Every node of the spec: from its resources or, if it is not registered, from before. */
  readonly memories: Record<string, pulumi.Input<NodeMemory>>;
  /** Apart from `memories`, as a preview knows these even when a node's Commands change. */
  readonly machineIds: Record<string, pulumi.Input<string | undefined>>;

  constructor(
    private readonly name: string,
    private readonly args: ClusterNodesArgs,
    private readonly parent: pulumi.Resource,
  ) {
    const { spec, identity, memory, etcd } = args;
    this.clouds = new CloudMachines(name, args, parent);
    this.memories = filterEntries(
      memory?.nodes ?? {},
      (_, node) => spec.nodes?.[node] !== undefined,
    );

    this.machineIds = mapValues(memory?.nodes ?? {}, ({ instanceId }) => instanceId);

    const master = (this.master = spec.join
      ? this.foreignServer(spec.join)
      : this.create(MasterNode, args.plans[0] as PlannedNode, (machine) => ({
          identity,
          ha: etcd,
          api: this.sharedEndpoint(),
          rejoin: this.rejoin(machine),
        })));
    let lastServer: K3sNode | undefined;
    for (const plan of args.plans.filter(({ role }) => role !== "master")) {
      const joining = { master, after: lastServer };
      if (plan.role === "ha") lastServer = this.create(HaNode, plan, () => joining);
      else this.create(WorkerNode, plan, () => joining);
    }
  }

  /** What a later machine of the master will need, if a cloud makes them. */
  get founder(): pulumi.Output<ClusterMemory["founder"]> {
    if (this.master instanceof ForeignServer) return pulumi.output(undefined);
    const { nodeName, caHash, kubeconfig } = this.master;
    return pulumi
      .output({ machine: this.machineIds[nodeName], caHash, kubeconfig })
      .apply(({ machine, ...access }) => (machine ? { machine, ...access } : undefined));
  }

  get joined(): pulumi.Output<ClusterMemory["joined"]> {
    const { join } = this.args.spec;
    const { shell } = this.master;
    if (!join) return pulumi.output(undefined);
    return pulumi.output({
      host: join.host,
      hasLogin: !!shell,
      hostKey: pinnedKeyOf(shell?.connection),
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

  private create<T extends K3sNode, A>(
    Node: new (name: string, args: NodeArgs & A, opts: pulumi.ComponentResourceOptions) => T,
    plan: PlannedNode,
    roleArgs: (machine: Machine) => A,
  ): T {
    const { name, config, taints } = plan;
    const machine = isCloudNode(plan)
      ? this.clouds.machine(plan)
      : edgeMachine(plan, this.args.memory?.nodes[name]);
    const args = { machine, nodeName: name, config, taints, ...roleArgs(machine) };
    const node = new Node(nodeResourceName(this.name, name), args, { parent: this.parent });
    this.all.push(node);
    this.machineIds[name] = machine.id;
    const { host, port = plan.ssh.port, user, privateKey, privateKeyPassword } = machine.connection;
    this.memories[name] = pulumi.output({
      role: plan.role,
      cloud: plan.cloud,
      group: plan.group,
      protect: plan.protect,
      host,
      port,
      hostKey: node.hostKey,
      privateAddress: node.privateAddress,
      publicAddress: node.publicAddress,
      ...(isCloudNode(plan)
        ? {
            instanceId: machine.id,
            ssh: { user, key: privateKey, passphrase: privateKeyPassword },
            slot: this.clouds.slots.get(name),
            ...machineShape(plan),
          }
        : { hostAddress: plan.publicAddress ? undefined : machine.publicAddress }),
    });
    return node;
  }

  private sharedEndpoint(): MasterNodeArgs["api"] {
    const { apiEndpoint, reach } = this.args.spec;
    if (apiEndpoint) return endpointParts(apiEndpoint);
    const host = this.clouds.apiAddress;
    // A cloud's balancer is public, and a private cluster's nodes are not admitted from there.
    return host && { host, joinThrough: reach !== "private" };
  }

  /** A master on another machine than the one that founded the cluster is a joiner like the rest. */
  private rejoin({ id }: Machine): MasterNodeArgs["rejoin"] {
    const { spec, memory } = this.args;
    const peer = Object.entries(memory?.nodes ?? {}).find(
      ([name]) => spec.nodes?.[name]?.role === "ha",
    )?.[1];
    if (!id || !memory?.founder || !peer) return undefined;
    const { machine, ...access } = memory.founder;
    const server = apiUrl(peer.privateAddress, apiPort(serverConfig(spec)));
    return pulumi
      .secret(id)
      .apply((current) => (current === machine ? undefined : { server, ...access }));
  }
}
