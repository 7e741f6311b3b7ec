// The update behind add-node and remove-node.
import { touchesOnlyThemselves } from "../../core/clouds/machines";
import { checkSpec } from "../../core/spec/check";
import { checkTransition } from "../../core/spec/transitions";
import { componentUrns, nodeUrns, resourceTypes } from "../../core/stack/names";
import type { ClusterOutputs } from "../../core/stack/outputs";
import { applyChange, combinedSpec } from "../../core/stack/ownership";
import type { NodeChange } from "../../core/stack/request";
import type { StackState } from "../engine/state";
import type { Workspace } from "../engine/workspace";

/** Refuses what the program would refuse, without starting it. */
export function checkChange(state: StackState | undefined, change: NodeChange): void {
  const spec = checkSpec(combinedSpec(applyChange(state?.record, change)), process.cwd());
  checkTransition(spec, state?.record?.memory);
}

export async function applyNodeChange(
  workspace: Workspace,
  cluster: string,
  state: StackState | undefined,
  change: NodeChange,
): Promise<Partial<ClusterOutputs>> {
  const names = [...Object.keys(change.add?.nodes ?? {}), ...(change.remove ?? [])];
  // Those are their own callers' to finish; a dead host among them must not hold up this one.
  const unfinished = state?.record
    ? state.unfinishedNodes.filter((name) => !names.includes(name))
    : [];
  // Unregistered nodes depend on the servers and on what clouds share; to change those takes the whole program.
  const record = state?.record;
  const targeted =
    record !== undefined &&
    touchesOnlyThemselves(names, combinedSpec(record), combinedSpec(applyChange(record, change)));
  const scope = targeted
    ? { target: [...names.flatMap(nodeUrns), ...componentUrns(resourceTypes.roster)] }
    : { exclude: [...unfinished.flatMap(nodeUrns), ...componentUrns(resourceTypes.workloads)] };
  const { outputs } = await workspace.update(
    cluster,
    { kind: "nodes", ...change, targeted, unfinished },
    scope,
  );
  return outputs;
}
