// Gathers what a node's plan is made from: its Command's data, the record and the servers' progress.
import * as pulumi from "@pulumi/pulumi";
import type { Role } from "../../core/k3s/types";
import {
  foreseenState,
  type NodeChange,
  type OperationMarks,
  rememberedState,
  serviceState,
} from "../../core/lifecycle/node-change";
import type { NodePlan } from "../../core/lifecycle/node-plan";
import { planNode } from "../../core/lifecycle/plan";
import type { ClusterLifecycle } from "./cluster-lifecycle";
import type { CommandChange } from "./command-hooks";

/** What is known of a node before it has a machine. */
export interface NodeLifecycleArgs {
  readonly name: string;
  readonly role: Role;
  readonly isBootstrap: boolean;
  readonly etcd: boolean;
  readonly marks: OperationMarks;
  readonly machineChange?: NodeChange["machine"];
  readonly hasProviderId?: boolean | undefined;
  /** Whether its machine was off, and has just been started. */
  readonly isBooting?: boolean | undefined;
  readonly fixesHost?: boolean | undefined;
  /** Whether the command names it. It is then never passed over. */
  readonly isNamed?: boolean | undefined;
}

export class NodePlanner {
  /** Whether the engine is making the node's host Command, and so claims a host without k3s. */
  isFreshHost = false;

  constructor(
    private readonly cluster: ClusterLifecycle,
    private readonly node: NodeLifecycleArgs,
  ) {}

  /** The change as far as the record tells it, for the steps that come before the service's hook. */
  async changeByRecord(): Promise<NodeChange> {
    const { memory } = this.cluster.update;
    const before = memory && rememberedState(memory, this.node.name);
    const isFreshHost = this.isFreshHost || this.node.machineChange === "replace";
    return { ...this.changeOf({ before, after: await this.foreseen(before) }), isFreshHost };
  }

  async changeByService({ before: stored, after: wanted }: CommandChange): Promise<NodeChange> {
    const before = stored && serviceState(stored);
    return this.changeOf({
      before,
      after: wanted ? serviceState(wanted) : await this.foreseen(before),
      isConfigUnknown: !wanted,
    });
  }

  /** In a preview, it also names the budgets that would block its drain. */
  async plan(change: NodeChange): Promise<NodePlan | undefined> {
    const plan = planNode(change);
    const isHeld = plan?.steps.includes("drain") && !this.cluster.update.force;
    if (!plan || !isHeld || !pulumi.runtime.isDryRun()) return plan;
    const budgets = await this.cluster.budgetsBlocking(this.node.name);
    return budgets.length > 0 ? { ...plan, budgets } : plan;
  }

  private async foreseen(before: NodeChange["before"]): Promise<NodeChange["after"]> {
    return foreseenState(before, { ...this.node.marks, version: await this.cluster.release });
  }

  private changeOf(states: Pick<NodeChange, "before" | "after" | "isConfigUnknown">): NodeChange {
    const { name, role, isBootstrap, machineChange, hasProviderId } = this.node;
    return {
      ...states,
      node: name,
      role,
      isBootstrap,
      isFreshHost: this.isFreshHost,
      wasBehind: this.cluster.update.memory?.nodes[name]?.behind !== undefined,
      machine: machineChange,
      hasProviderId,
      isInTailnet: this.cluster.update.spec?.reach === "tailnet",
      servers: { ...this.cluster.serverReleases },
      canDrain: this.cluster.canDrain,
    };
  }
}
