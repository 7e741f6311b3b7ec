// What a change does to each node, as results give it.
import {
  type NodePlan,
  restartsK3s,
  type SkippedNode,
  type StepName,
  type ValueChange,
} from "../core/lifecycle/node-plan";

const actions = [
  "make-machine",
  "replace-machine",
  "change-machine",
  "start-machine",
  "install",
  "reconfigure",
  "restart",
  "upgrade",
  "repair",
  "restore",
  "renew",
  "patch",
  "begin-maintenance",
  "end-maintenance",
  "adopt",
  "release",
  "relabel",
  "drain",
  "uninstall",
  "delete-machine",
] as const;

export type Action = (typeof actions)[number];

/** Actions on machines, and `uninstall`, have only `node` and `action`. */
export interface PlannedStep {
  readonly node: string;
  readonly action: Action;
  /** In the order in which they run. Progress names the same. */
  readonly steps?: readonly StepName[] | undefined;
  /** Config keys, labels and taints, from old to new. */
  readonly changes?: readonly ValueChange[] | undefined;
  readonly release?: NodePlan["release"];
  readonly drained?: boolean | undefined;
  readonly restarted?: boolean | undefined;
  /** In a dry run: the disruption budgets, as `namespace/name`, that would block its drain. */
  readonly budgets?: readonly string[] | undefined;
  /** In a dry run: the local volumes, by their claims' ids, whose data would go with the node. */
  readonly volumes?: string[] | undefined;
  /** In a dry run: the pods without a controller, as `namespace/name`, that would end with it. */
  readonly pods?: string[] | undefined;
}

/** A dry run and its run both give this, from the same events. */
export interface NodeOutcome {
  readonly plan: PlannedStep[];
  /** Workers whose hosts did not answer. The next `up` that reaches them brings them level. */
  readonly skipped: SkippedNode[];
}

export function plannedStep({ release, budgets, ...plan }: NodePlan): PlannedStep {
  return {
    ...plan,
    ...(release && { release }),
    drained: plan.steps.includes("drain"),
    restarted: restartsK3s(plan.steps),
    ...(budgets?.length ? { budgets } : {}),
  };
}

/** By node, and for each node in the order in which they happen. */
export function inOrder(steps: readonly PlannedStep[]): PlannedStep[] {
  const byNode = (a: PlannedStep, b: PlannedStep): number =>
    a.node === b.node ? 0 : a.node < b.node ? -1 : 1;
  return steps.toSorted(
    (a, b) => byNode(a, b) || actions.indexOf(a.action) - actions.indexOf(b.action),
  );
}

/** Of two updates, one after the other. */
export function combinedOutcome(first: NodeOutcome, second: NodeOutcome): NodeOutcome {
  const skipped = new Map([...first.skipped, ...second.skipped].map((it) => [it.node, it]));
  return { plan: [...first.plan, ...second.plan], skipped: [...skipped.values()] };
}
