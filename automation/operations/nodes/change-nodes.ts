// The update, or its preview, behind every command that changes nodes without reading the stack file.
import { isDeepStrictEqual } from "node:util";
import { touchesOnlyThemselves } from "../../../core/lifecycle/machines";
import { checkSpec } from "../../../core/spec/check";
import { checkTransition } from "../../../core/lifecycle/transitions";
import { refuseDuringAdoption } from "../../../core/state/adoption";
import {
  componentUrns,
  edgeWorkerUrns,
  nodeOfUrn,
  nodeUrns,
  resourceTypes,
} from "../../../core/state/names";
import { refuseDuringRestore } from "../../../core/state/journal";
import type { ClusterOutputs } from "../../../core/state/outputs";
import { applyChange, combinedSpec } from "../../../core/state/ownership";
import { refuseStaleChange } from "../../../core/state/pool-members";
import type { NodeChange } from "../../../core/state/request";
import type { Context } from "../../context";
import { type NotCleaned, retryWithoutDeadHosts } from "../../engine/force";
import { warnOfStranded } from "../../engine/interrupted";
import type { NodeLog } from "../../engine/node-log";
import type { StackState } from "../../engine/state";
import type { Workspace } from "../../engine/workspace";

/** Refuses what the program would refuse, without starting it. */
export function checkChange(state: StackState | undefined, change: NodeChange): void {
  // Before any other refusal, whose advice could not be followed until the restore is done.
  if (!change.finishesAdoption) refuseDuringAdoption(state?.record);
  if (!change.operation) refuseDuringRestore(state?.unfinishedWork?.operations);
  refuseStaleChange(state?.record, change);
  const spec = checkSpec(combinedSpec(applyChange(state?.record, change)), process.cwd(), {
    running: state?.record !== undefined,
  });
  // Whether a new address leads to another machine is for the program to find out.
  checkTransition(spec, state?.record?.memory, { ...change, probe: { down: [], moved: {} } });
}

export interface ApplyOptions {
  /** Runs the same update as a preview. */
  readonly dryRun?: boolean | undefined;
  readonly nodeLog?: NodeLog | undefined;
  /** The URNs of resources to replace. */
  readonly replace?: string[] | undefined;
}

/** After a dry run, the outputs are those of the cluster as it is. */
export async function applyNodeChange(
  context: Context,
  workspace: Workspace,
  cluster: string,
  state: StackState | undefined,
  change: NodeChange,
  { dryRun = false, nodeLog, replace }: ApplyOptions = {},
): Promise<{ outputs: Partial<ClusterOutputs>; notCleaned: NotCleaned[] }> {
  const names = [...Object.keys(change.add?.nodes ?? {}), ...(change.remove ?? [])];
  // Those are their own callers' to finish; a dead host among them must not hold up this one.
  const unfinished = state?.record
    ? state.unfinishedNodes.filter((name) => !names.includes(name))
    : [];
  const targeted = state !== undefined && canTarget(names, state, change);
  // The engine tries every pattern on every resource, which would take minutes for a long list.
  const urnsOf = (name: string): string[] =>
    names.length > 20 && change.add?.nodes?.[name]?.cloud === "edge"
      ? edgeWorkerUrns(cluster, name, state?.record?.memory.tailnet !== undefined)
      : nodeUrns(name);
  const stored = new Set(state?.resources.map(({ urn }) => nodeOfUrn(urn)));
  const untouched = unfinished.filter((name) => stored.has(name)).flatMap(nodeUrns);
  const scope = targeted
    ? { target: [...names.flatMap(urnsOf), ...componentUrns(resourceTypes.roster)] }
    : { exclude: [...untouched, ...componentUrns(resourceTypes.workloads)] };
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
        { ...scope, dryRun, nodeLog, replace: isRetry ? undefined : replace },
      );
    },
  );
  if (dryRun) return { outputs: state?.outputs ?? {}, notCleaned };
  await warnOfStranded(context, state, () => workspace.state(cluster));
  return { outputs: result.outputs, notCleaned };
}

/** Unregistered nodes depend on the servers and on what clouds share; to change those takes the whole program. */
export function canTarget(
  names: readonly string[],
  state: StackState,
  change: NodeChange,
): boolean {
  const { record } = state;
  if (!record || mustFinishFirst(state)) return false;
  const [before, after] = [combinedSpec(record), combinedSpec(applyChange(record, change))];
  return (
    // A node with new settings may leave a firewall or a key unused.
    !change.update &&
    !change.operation &&
    !change.unprotect &&
    !change.keyRotation &&
    !change.finishesAdoption &&
    isDeepStrictEqual(before.join, after.join) &&
    touchesOnlyThemselves(names, before, after)
  );
}

/** A new node could not go by the record then: the servers may hold other tokens, or an older release. */
function mustFinishFirst({ record, unfinishedWork }: StackState): boolean {
  return (
    unfinishedWork?.operations.some(({ kind }) => kind === "rotate-token") === true ||
    Object.values(record?.memory.nodes ?? {}).some(
      ({ role, behind }) => role !== "worker" && behind,
    )
  );
}
