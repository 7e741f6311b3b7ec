// The update behind add-node and remove-node.
import { isDeepStrictEqual } from "node:util";
import { touchesOnlyThemselves } from "../../../core/lifecycle/machines";
import { checkSpec } from "../../../core/spec/check";
import { checkTransition } from "../../../core/lifecycle/transitions";
import { componentUrns, edgeWorkerUrns, nodeUrns, resourceTypes } from "../../../core/state/names";
import type { ClusterOutputs } from "../../../core/state/outputs";
import { applyChange, combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { NodeChange } from "../../../core/state/request";
import type { Context } from "../../context";
import { type NotCleaned, retryWithoutDeadHosts } from "../../engine/force";
import { warnOfStranded } from "../../engine/interrupted";
import type { StackState } from "../../engine/state";
import type { Workspace } from "../../engine/workspace";

/** Refuses what the program would refuse, without starting it. */
export function checkChange(state: StackState | undefined, change: NodeChange): void {
  const spec = checkSpec(combinedSpec(applyChange(state?.record, change)), process.cwd(), {
    running: state?.record !== undefined,
  });
  // Whether a new address leads to another machine is for the program to find out.
  checkTransition(spec, state?.record?.memory, { ...change, probe: { down: [], moved: {} } });
}

export async function applyNodeChange(
  context: Context,
  workspace: Workspace,
  cluster: string,
  state: StackState | undefined,
  change: NodeChange,
  replace?: string[],
): Promise<{ outputs: Partial<ClusterOutputs>; notCleaned: NotCleaned[] }> {
  const names = [...Object.keys(change.add?.nodes ?? {}), ...(change.remove ?? [])];
  // Those are their own callers' to finish; a dead host among them must not hold up this one.
  const unfinished = state?.record
    ? state.unfinishedNodes.filter((name) => !names.includes(name))
    : [];
  const targeted = state?.record !== undefined && canTarget(names, state.record, change);
  // The engine tries every pattern on every resource, which would take minutes for a long list.
  const urnsOf = (name: string): string[] =>
    names.length > 20 && change.add?.nodes?.[name]?.cloud === "edge"
      ? edgeWorkerUrns(cluster, name)
      : nodeUrns(name);
  const scope = targeted
    ? { target: [...names.flatMap(urnsOf), ...componentUrns(resourceTypes.roster)] }
    : { exclude: [...unfinished.flatMap(nodeUrns), ...componentUrns(resourceTypes.workloads)] };
  const { result, notCleaned } = await retryWithoutDeadHosts(
    workspace,
    cluster,
    state,
    change.force,
    (isRetry) => {
      // Deletions come last, so the operation itself has gone through by then.
      const rest = isRetry
        ? { remove: change.remove, allowDataLoss: change.allowDataLoss }
        : change;
      return workspace.update(
        cluster,
        { kind: "nodes", ...rest, targeted, unfinished },
        { ...scope, replace: isRetry ? undefined : replace },
      );
    },
  );
  await warnOfStranded(context, state, () => workspace.state(cluster));
  return { outputs: result.outputs, notCleaned };
}

/** Unregistered nodes depend on the servers and on what clouds share; to change those takes the whole program. */
function canTarget(names: readonly string[], record: ClusterRecord, change: NodeChange): boolean {
  const [before, after] = [combinedSpec(record), combinedSpec(applyChange(record, change))];
  return (
    // A node with new settings may leave a firewall or a key unused.
    !change.update &&
    !change.operation &&
    isDeepStrictEqual(before.join, after.join) &&
    touchesOnlyThemselves(names, before, after)
  );
}
