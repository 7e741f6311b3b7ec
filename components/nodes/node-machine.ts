// Where a node of a spec gets its Machine.
import * as pulumi from "@pulumi/pulumi";
import type { NodeState } from "../../core/lifecycle/node-state";
import { isCloudNode, type PlannedNode } from "../../core/spec/plan";
import type { JumpHosts } from "../../core/host/jump";
import type { ClusterMemory } from "../../core/state/cluster-state";
import { restarts, type UpdateOptions } from "../../core/state/operation";
import type { CloudMachines } from "../clouds/cloud-machines";
import { edgeMachine } from "../clouds/edge";
import { from, inputsOf } from "../inputs/node-inputs";
import { throwForUser } from "../user-error";
import type { Machine } from "./machine";

export interface MachineSources {
  readonly clouds: CloudMachines;
  readonly jumpHosts: JumpHosts;
  readonly memory?: ClusterMemory | undefined;
  readonly update: UpdateOptions;
}

export function machineFor(
  plan: PlannedNode,
  { newHostKey, generation }: NodeState,
  turn: Promise<void>,
  { clouds, jumpHosts, memory, update }: MachineSources,
): Machine {
  // A host that is repaired may have come back at another address.
  const was = memory?.nodes[plan.name];
  const known =
    was && restarts(update.operation, plan.name) ? { ...was, hostAddress: undefined } : was;
  const machine = isCloudNode(plan) ? clouds.machine(plan, turn) : edgeMachine(plan, known);
  const inputs = inputsOf(plan);
  const jump = jumpHosts.loginFor(plan)?.catch(throwForUser);
  // The spec has no keys for the rest of a machine's own proxy, such as its time limits.
  const own = inputs.machine?.connection.proxy;
  const proxy = from(
    inputs.login,
    jump && own ? pulumi.all([own, jump]).apply(([rest, login]) => ({ ...rest, ...login })) : jump,
  );
  const hostKey = newHostKey ?? machine.connection.hostKey;
  return {
    ...machine,
    generation: generation ?? machine.generation,
    connection: { ...machine.connection, hostKey, proxy },
  };
}
