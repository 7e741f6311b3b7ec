// What the record keeps of a node that an update has registered.
import * as pulumi from "@pulumi/pulumi";
import { machineShape } from "../../core/lifecycle/machines";
import type { NodeState } from "../../core/lifecycle/node-state";
import { isCloudNode, type PlannedNode } from "../../core/spec/plan";
import type { NodeMemory } from "../../core/state/cluster-state";
import type { CloudMachines } from "../clouds/cloud-machines";
import type { K3sNode } from "./k3s-node";
import type { Machine } from "./machine";
import type { NodeLifecycle } from "./node-lifecycle";

/** All that a node has before its component is declared. */
export interface PreparedNode {
  readonly plan: PlannedNode;
  readonly state: NodeState;
  readonly machine: Machine;
  readonly lifecycle: NodeLifecycle;
}

interface Declared {
  readonly node: K3sNode;
  readonly rejoins: pulumi.Output<true | undefined>;
  readonly clouds: CloudMachines;
}

export function nodeMemory(
  { plan, state: { newHostKey, ...carried }, machine, lifecycle }: PreparedNode,
  { node, rejoins, clouds }: Declared,
): pulumi.Output<NodeMemory> {
  const { host, port = plan.ssh.port, user, privateKey, privateKeyPassword } = machine.connection;
  return pulumi.output({
    ...carried,
    rejoins,
    role: plan.role,
    cloud: plan.cloud,
    group: plan.group,
    protect: plan.protect,
    host,
    port,
    hostKey: node.hostKey,
    privateAddress: node.privateAddress,
    publicAddress: node.publicAddress,
    viaTailnet: lifecycle.tailnet?.place.then((it) => it.viaTailnet),
    instanceId: machine.id,
    ...(isCloudNode(plan)
      ? {
          ssh: { user, key: privateKey, passphrase: privateKeyPassword },
          slot: clouds.slots.get(plan.name),
          ...machineShape(plan),
          ...clouds.facts.get(plan.name),
        }
      : { hostAddress: plan.publicAddress ? undefined : machine.publicAddress }),
  });
}
