// The program's safeguards, for the dry runs that start no program.
import { inspectChange } from "../../../core/lifecycle/safeguards";
import { NodeShells } from "../../../core/lifecycle/shells";
import { probeHosts } from "../../../core/lifecycle/probe";
import { withoutUndefined } from "../../../core/objects";
import type { Spec } from "../../../core/spec/schema";
import { applyChange, combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { NodeChange } from "../../../core/state/request";
import type { Context } from "../../context";
import type { PlannedStep } from "../../plan";

export function shellsOf(
  { env, signal }: Context,
  record: ClusterRecord,
  spec: Spec = combinedSpec(record),
): NodeShells {
  return new NodeShells(spec, record.memory, undefined, { env, signal });
}

/** Rejects as the update would. Gives the plan, with what each node that goes takes with it. */
export async function inspectPlan(
  context: Context,
  record: ClusterRecord,
  change: NodeChange,
  plan: readonly PlannedStep[],
): Promise<PlannedStep[]> {
  const { memory } = record;
  const { operation, remove = [], allowDataLoss } = change;
  const spec = {
    ...combinedSpec(applyChange(record, change)),
    ...withoutUndefined({ allowDataLoss: allowDataLoss as Spec["allowDataLoss"] }),
  };
  const { warnings, holdings } = await inspectChange(shellsOf(context, record, spec), {
    operation,
    probe: await probeHosts(spec, memory, false),
    abandoned: remove.filter((name) => !memory.nodes[name]),
    release: operation?.kind === "upgrade" ? operation.release : memory.version.release,
    isPreview: true,
  });
  for (const step of warnings) context.report({ step, state: "warning" });

  return plan.map((step) => {
    const isLast = plan.findLast(({ node }) => node === step.node) === step;
    const volumes = holdings?.volumes.filter(({ node }) => node === step.node).map(({ id }) => id);
    const pods = holdings?.unmanagedPods[step.node];
    return isLast
      ? { ...step, ...withoutUndefined({ volumes: volumes?.length ? volumes : undefined, pods }) }
      : step;
  });
}
