// Walks a node's plan, and tells of each step.
import { type LifecycleEvent, OpenSteps } from "./events";
import type { NodePlan, StepName } from "./node-plan";

export class PlanRun {
  private plan: NodePlan | undefined;
  private readonly begun = new Set<StepName>();
  private readonly open: OpenSteps;

  constructor(private readonly report: (event: LifecycleEvent) => void) {
    this.open = new OpenSteps(report);
  }

  /** Takes the place of an earlier plan, which knew less. What has been done stays done. */
  adopt(plan: NodePlan): void {
    this.plan = plan;
    this.report({ kind: "plan", plan });
  }

  has(step: StepName): boolean {
    return this.plan?.steps.includes(step) === true;
  }

  /** Those of `names` that the plan has and that are still to do, in the plan's order. */
  remaining<Name extends StepName>(names: readonly Name[]): Name[] {
    return (this.plan?.steps ?? []).filter(
      (it): it is Name => names.includes(it as Name) && !this.begun.has(it),
    );
  }

  /** Runs the remaining ones of `names`, one after another. */
  async run<Name extends StepName>(
    names: readonly Name[],
    work: (step: Name) => Promise<unknown>,
  ): Promise<void> {
    for (const step of this.remaining(names)) {
      this.begin([step]);
      try {
        await work(step);
      } catch (error) {
        this.end("failed");
        throw error;
      }
      this.end();
    }
  }

  /** Begins the remaining ones of `names` together. Steps that a Command does need only this and `end`. */
  begin(names: readonly StepName[]): void {
    const { plan } = this;
    if (!plan) return;
    for (const step of this.remaining(names)) {
      this.begun.add(step);
      this.open.begin(plan, step);
    }
  }

  /** Ends all that have begun. */
  end(state: "done" | "failed" = "done"): void {
    this.open.end(state);
  }
}
