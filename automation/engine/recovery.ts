// What comes before and after a change, when an engine was killed in an earlier one.
import { finders, forgottenOnFailure, orphanRefusal } from "../../core/clouds/orphans";
import { K3spanError } from "../../core/errors";
import { componentUrns } from "../../core/state/names";
import { describeNote, findableOrphans, hasOpenNotes, leftoverWarning } from "./interrupted";
import { lockHolders } from "./locks";
import { type StackState, stackType, type StoredResource } from "./state";
import { collectGarbage } from "./garbage-collection";
import { UpdateFailure } from "./update-log";
import type { Workspace } from "./workspace";

interface Target {
  readonly cluster: string;
  readonly dryRun?: boolean | undefined;
}

/**
 * Runs `attempt` on the cluster's state, again for as long as another caller has the lock. Orphans
 * are deleted before it, and Pulumi's notes of what was cut short are dropped after it.
 */
export function changeCluster<T, State extends StackState | undefined>(
  workspace: Workspace,
  { cluster, dryRun }: Target,
  read: (workspace: Workspace, cluster: string) => Promise<State>,
  attempt: (state: State) => Promise<T>,
): Promise<T> {
  const change = (state: State): Promise<T> =>
    dryRun ? attempt(state) : clearingFailedCreations(workspace, cluster, () => attempt(state));
  return workspace.whenFree(cluster, async () => {
    const first = await read(workspace, cluster);
    if (dryRun || !first?.pendingCreates.length) return change(first);
    // They may be those of a caller that is still at work. This fails for its lock.
    await workspace.refuseIfLocked(cluster);
    const noted = await read(workspace, cluster);
    if (!noted?.pendingCreates.length) return change(noted);
    const isSwept = await deleteOrphans(workspace, cluster, noted);
    // Garbage collection takes long enough for others to have changed the cluster.
    const hasSwept = findableOrphans(noted).length > 0;
    const result = await change(hasSwept ? await read(workspace, cluster) : noted);
    if (isSwept) await dropSettledNotes(workspace, cluster, noted.pendingCreates);
    return result;
  });
}

/** Deletes what a failed creation left that no state has, and goes on if only an earlier one was in the way. */
async function clearingFailedCreations<T>(
  workspace: Workspace,
  cluster: string,
  change: () => Promise<T>,
  mayRetry = true,
): Promise<T> {
  try {
    return await change();
  } catch (error) {
    if (!(error instanceof UpdateFailure)) throw error;
    const wasInTheWay = error.message.includes(orphanRefusal);
    const orphans = error.uncreated
      .filter(({ type }) => type === forgottenOnFailure || (wasInTheWay && type in finders))
      // An event holds each secret as a stand-in that no state could open.
      .map((it) => ({ ...it, inputs: { ...it.inputs, userData: undefined } }));
    const state = orphans.length > 0 ? await workspace.state(cluster) : undefined;
    const isSwept = state && (await deleteOrphans(workspace, cluster, state, orphans));
    if (!isSwept || !wasInTheWay || !mayRetry) throw error;
    return clearingFailedCreations(workspace, cluster, change, false);
  }
}

/** False, after a warning, when some may be left. */
export async function deleteOrphans(
  workspace: Workspace,
  cluster: string,
  state: StackState,
  orphans = findableOrphans(state),
): Promise<boolean> {
  const { context } = workspace;
  if (orphans.length === 0) return true;
  const names = [...new Set(orphans.map(describeNote))].join(", ");
  const step = `deleting what an update left of ${names}`;
  context.report({ step, state: "started" });
  try {
    await collectGarbage(workspace, cluster, state, orphans);
    context.report({ step, state: "done" });
    return true;
  } catch (error) {
    context.report({ step, state: "failed" });
    if (!(error instanceof K3spanError) || error.code === "busy" || context.signal?.aborted)
      throw error;
    context.report({ step: `${leftoverWarning(names)}\n${error.message}`, state: "warning" });
    return false;
  }
}

/** Pulumi drops all of them or none. */
async function dropSettledNotes(
  workspace: Workspace,
  cluster: string,
  swept: readonly StoredResource[],
): Promise<void> {
  const state = await workspace.state(cluster);
  const urns = (notes: readonly StoredResource[]): string => String(notes.map(({ urn }) => urn));
  if (!state || urns(state.pendingCreates) !== urns(swept) || hasOpenNotes(state)) return;
  try {
    // Pulumi reads the state before it takes the lock to write it back, so no update may be ending.
    await workspace.refuseIfLocked(cluster);
    await workspace.forgetPending(cluster, componentUrns(stackType).join());
  } catch (error) {
    // The caller that has the lock drops them when it is done.
    if (!lockHolders(error)) throw error;
  }
}
