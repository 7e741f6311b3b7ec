// Ties a node's care to its resources, and to its turn in the roll.
import * as pulumi from "@pulumi/pulumi";
import { NodeCare, type Situation } from "../../core/lifecycle/node-care";
import { type PlannedNode, usesOwnCloudController } from "../../core/spec/plan";
import type { K3sNode, NodeArgs } from "./k3s-node";
import { promiseOf } from "../known-values";
import type { Machine } from "./machine";
import type { Rollout, Turn } from "../../core/lifecycle/rollout";
import { throwForUser } from "../user-error";

export class NodeUpkeep {
  /** Resolves when the node's machine may be stopped. */
  readonly vacated: Promise<void>;
  private readonly care: NodeCare;
  private readonly turn: Turn;

  constructor(
    private readonly plan: PlannedNode,
    private readonly situation: Situation,
    roll: Rollout,
  ) {
    const { memory, operation } = situation;
    // Workers that are new, or that a restore has stopped, serve nothing and join together.
    const isNew = memory?.nodes[plan.name] === undefined;
    const serves = !isNew && operation?.kind !== "restore";
    // A worker does not start until a cloud's controller runs. Many that wait for that would take
    // all of the engine's workers, and leave none to install the controller.
    const isWary = usesOwnCloudController(situation.spec);
    this.turn =
      plan.role === "worker" && !serves
        ? roll.freeTurn(isWary)
        : roll.turn(plan.role, isNew && plan.role === "ha");
    this.care = new NodeCare(plan, situation);
    const drains = this.care.stopsMachine && !pulumi.runtime.isDryRun();
    this.vacated = drains
      ? Promise.all([situation.cleared, this.turn.begins])
          .then(() => this.care.vacate())
          .catch(throwForUser)
      : situation.cleared;
  }

  steps({ id }: Machine): NodeArgs["steps"] {
    const { memory, spec, operation } = this.situation;
    const isNew = promiseOf(id).then(
      (current) => current !== memory?.nodes[this.plan.name]?.instanceId,
    );
    return {
      stagesFiles: spec.k3s?.source !== undefined,
      // A restored cluster lists nodes as Ready that have yet to come back.
      joins: isNew.then((it) => operation?.kind !== "restore" && this.care.mayBeFresh(it)),
      awaitsOthers: Object.keys(spec.nodes ?? {}).length > 1,
      beforeInstall: async (shell) => {
        await this.vacated;
        // A host that rebooted with the new binary before its turn would run ahead of the servers.
        if (await this.care.upgrades()) await this.turn.begins;
        await this.care.beforeInstall(shell, await isNew);
      },
      beforeStart: async (shell) => {
        await this.turn.begins;
        await this.care.beforeStart(shell, await isNew);
      },
    };
  }

  /** Ends the node's turn once it is back in service. */
  follow(node: K3sNode): void {
    node.service.urn.apply(async () => {
      if (!pulumi.runtime.isDryRun()) await this.care.afterStart().catch(throwForUser);
      this.turn.end();
    });
  }
}
