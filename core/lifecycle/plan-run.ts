// Walks a node's plan, and tells of each step.
import { type LifecycleEvent, startStep } from "./events";
import type { NodePlan, StepName } from "./node-plan";

export class PlanRun {
  private plan: NodePlan | undefined;
  private readonly begun = new Set<StepName>();
  private endStep: ((state: "done" | "failed") => void) | undefined;

  constructor(private readonly report: (event: LifecycleEvent) => void) {}

  /** Takes the place of an earlier plan, which knew less. What has been done stays done. */
  adopt(plan: NodePlan): void {
    this.plan = plan;
    this.report({ kind: "plan", plan });
  }

  has(step: StepName): boolean {
    return this.plan?.steps.includes(step) === true;
  }

  /** Runs those of `names` that the plan has and that are still to do, in the plan's order. */
  async run<Name extends StepName>(
    names: readonly Name[],
    work: (step: Name) => Promise<unknown>,
  ): Promise<void> {
    for (let step = this.begin(names); step; step = this.begin(names)) {
      try {
        await work(step);
      } catch (error) {
        this.end("failed");
        throw error;
      }
      this.end();
    }
  }

  /** Begins the next of `names`, if there is one. A step that a Command does needs only this and `end`. */
  begin<Name extends StepName>(names: readonly Name[]): Name | undefined {
    const { plan } = this;
    const step = plan?.steps.find(
      (it): it is Name => names.includes(it as Name) && !this.begun.has(it),
    );
    if (!plan || !step) return undefined;
    this.begun.add(step);
    this.endStep = startStep(this.report, plan, plan.steps.indexOf(step));
    return step;
  }

  end(state: "done" | "failed" = "done"): void {
    this.endStep?.(state);
    this.endStep = undefined;
  }
}
