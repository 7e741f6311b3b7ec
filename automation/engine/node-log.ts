import type { StepEventMetadata } from "@pulumi/pulumi/automation";
import type { NodePlan, SkippedNode } from "../../core/lifecycle/node-plan";
import { nodeOfUrn, resourceTypes } from "../../core/state/names";
import { type Action, inOrder, type NodeOutcome, type PlannedStep, plannedStep } from "../plan";
import { type Change, type Changes, grouped } from "./changes";

/**
 * The engine's steps that the program has no plan for. `machine` is a node's component, and `cloud`
 * anything in that. An update of a Command says nothing by itself: it may restart nothing.
 */
const engineActions: Readonly<Record<string, Action>> = {
  "create machine": "make-machine",
  "delete machine": "delete-machine",
  "update cloud": "change-machine",
  "replace host": "replace-machine",
  "create host": "install",
  "create service": "install",
  "delete host": "uninstall",
};

/** The first of these that a node has decides. Any other action changes it. */
const changeOfAction: readonly (readonly [Action, Change])[] = [
  ["replace-machine", "changed"],
  ["make-machine", "created"],
  ["install", "created"],
  ["drain", "deleted"],
  ["uninstall", "deleted"],
  ["delete-machine", "deleted"],
];

/** Gathers what one command does to nodes, over all of its updates and their retries. */
export class NodeLog {
  private readonly entries = new Map<string, Map<Action, PlannedStep>>();
  private readonly skippedNodes = new Map<string, SkippedNode>();

  get outcome(): NodeOutcome {
    const plan = [...this.entries.values()].flatMap((ofNode) =>
      [...ofNode.values()].filter(
        // k3s goes with its machine.
        ({ action }) => !(action === "uninstall" && ofNode.has("delete-machine")),
      ),
    );
    const names = [...this.skippedNodes.keys()].sort();
    return {
      plan: inOrder(plan),
      skipped: names.flatMap((name) => this.skippedNodes.get(name) ?? []),
    };
  }

  get changes(): Changes {
    const changes = [...this.entries].map(([node, ofNode]): [string, Change] => [
      node,
      changeOfAction.find(([action]) => ofNode.has(action))?.[1] ?? "changed",
    ]);
    return grouped(new Map(changes));
  }

  onPlan(plan: NodePlan): void {
    this.entriesOf(plan.node).set(plan.action, plannedStep(plan));
  }

  onSkipped({ node, reason }: SkippedNode): void {
    this.skippedNodes.set(node, { node, reason });
  }

  onStep({ op, urn, type }: StepEventMetadata): void {
    const node = nodeOfUrn(urn);
    const inMachine = urn.includes(`${resourceTypes.machine}$`);
    const part = urn.slice(urn.lastIndexOf("/") + 1);
    const kind = type === resourceTypes.machine ? "machine" : inMachine ? "cloud" : part;
    const action = engineActions[`${op} ${kind}`];
    if (node && action) this.note(node, action);
  }

  /** An action without steps of its own. The program's plan of the same action wins. */
  note(node: string, action: Action): void {
    const ofNode = this.entriesOf(node);
    if (!ofNode.has(action)) ofNode.set(action, { node, action });
  }

  private entriesOf(node: string): Map<Action, PlannedStep> {
    const ofNode = this.entries.get(node) ?? new Map<Action, PlannedStep>();
    this.entries.set(node, ofNode);
    return ofNode;
  }
}
