// How the program tells of plans and progress. Both travel as Pulumi's log messages: in words under
// plain `pulumi`, and as JSON to the wrapper.
import { type NodePlan, planDetails, planSummary, type SkippedNode } from "./node-plan";

export interface StepEvent {
  readonly kind: "step";
  readonly node: string;
  /** Such as `drain, 2 of 4`. */
  readonly step: string;
  readonly state: "started" | "done" | "failed";
}

export type LifecycleEvent =
  /** A later plan of the same node and action takes the place of an earlier one. */
  | { readonly kind: "plan"; readonly plan: NodePlan }
  | ({ readonly kind: "skipped" } & SkippedNode)
  | StepEvent;

export const marker = "k3span-event ";

export function encodeEvent(event: LifecycleEvent): string {
  return marker + JSON.stringify(event);
}

/** Undefined for any other message. */
export function decodeEvent(message: string): LifecycleEvent | undefined {
  return message.startsWith(marker)
    ? (JSON.parse(message.slice(marker.length)) as LifecycleEvent)
    : undefined;
}

export function describeEvent(event: LifecycleEvent): string {
  switch (event.kind) {
    case "plan":
      return [
        `node ${event.plan.node}: ${planSummary(event.plan)}`,
        ...planDetails(event.plan),
      ].join("\n");
    case "skipped":
      return `node ${event.node} does not answer, and is passed over. The next update that finds it brings it level. (${event.reason})`;
    case "step":
      return `node ${event.node}: ${event.step}${event.state === "started" ? "" : `: ${event.state}`}`;
  }
}

/** Reports the start of one of a plan's steps, and gives the function that reports its end. */
export function startStep(
  report: (event: LifecycleEvent) => void,
  { node, steps }: NodePlan,
  index: number,
): (state: "done" | "failed") => void {
  const step = `${steps[index]}, ${index + 1} of ${steps.length}`;
  report({ kind: "step", node, step, state: "started" });
  return (state) => report({ kind: "step", node, step, state });
}
