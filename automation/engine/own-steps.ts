import type { NodePlan } from "../../core/lifecycle/node-plan";
import { PlanRun } from "../../core/lifecycle/plan-run";
import type { Context } from "../context";
import { NodeLog } from "./node-log";

/** For a plan whose steps the wrapper takes itself: it goes into the result, and they into the progress. */
export function followPlan({ report }: Context, nodeLog: NodeLog, plan: NodePlan): PlanRun {
  const run = new PlanRun((event) => {
    if (event.kind === "plan") nodeLog.onPlan(event.plan);
    if (event.kind === "step") report({ node: event.node, step: event.step, state: event.state });
  });
  run.adopt(plan);
  return run;
}
