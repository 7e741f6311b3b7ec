// How the program tells of plans and progress. Both travel as Pulumi's log messages: in words under
// plain `pulumi`, and as JSON to the wrapper.
import {
  type NodePlan,
  planDetails,
  planSummary,
  type SkippedNode,
  type StepName,
} from "./node-plan";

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

/** Reports plans' steps as they begin, and keeps them until they end. */
export class OpenSteps {
  private readonly open: Pick<StepEvent, "node" | "step">[] = [];

  constructor(private readonly report: (event: LifecycleEvent) => void) {}

  begin({ node, steps }: NodePlan, name: StepName): void {
    const step = `${name}, ${steps.indexOf(name) + 1} of ${steps.length}`;
    this.open.push({ node, step });
    this.report({ kind: "step", node, step, state: "started" });
  }

  /** Ends all that have begun. */
  end(state: "done" | "failed"): void {
    for (const step of this.open.splice(0)) this.report({ kind: "step", ...step, state });
  }
}
