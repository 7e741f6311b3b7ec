import { existsSync } from "node:fs";
import { K3spanError } from "../../../core/errors";
import type { Context } from "../../context";
import type { Changes, ObjectChanges } from "../../engine/changes";
import { retryOnConflict } from "../../engine/conflicts";
import { type ForceOptions, type NotCleaned, retryWithoutDeadHosts } from "../../engine/force";
import { clearIncomingHosts, unsavedNodes } from "../../engine/incoming-hosts";
import { undoInterruptedInstalls, warnOfStranded } from "../../engine/interrupted";
import { NodeLog } from "../../engine/node-log";
import { guardHosts } from "../../engine/node-shell";
import { withPassphrases } from "../../engine/passphrases";
import { stackFile } from "../../engine/project";
import { changeCluster } from "../../engine/recovery";
import { listsNode, outlineOfFile, poolsWithMin } from "../../engine/stack-file";
import type { StackState } from "../../engine/state";
import { withWorkspace, type Workspace } from "../../engine/workspace";
import type { NodeOutcome } from "../../plan";
import {
  checkClusterName,
  type ClusterOptions,
  type ClusterSummary,
  type DryRunOptions,
  summarize,
} from "./clusters";

export interface UpOptions extends ClusterOptions, DryRunOptions, ForceOptions {
  /** In the place of the stack file's key, for this call alone. */
  readonly allowDataLoss?: boolean | readonly string[] | undefined;
}

export interface UpResult extends ClusterSummary, NodeOutcome {
  readonly changes: { readonly nodes: Changes; readonly objects: ObjectChanges };
  /** With `force`: the hosts that could not be cleaned. */
  readonly notCleaned: NotCleaned[];
  readonly dryRun: boolean;
}

export async function up(
  context: Context,
  { cluster, force, allowDataLoss, dryRun = false }: UpOptions,
): Promise<UpResult> {
  const file = stackFile(context.project, checkClusterName(cluster));
  const request = { kind: "up", projectDir: context.project.dir, force, allowDataLoss } as const;

  const nodeLog = new NodeLog();

  async function apply(workspace: Workspace, state: StackState | undefined): Promise<UpResult> {
    if (!state && !existsSync(file)) {
      throw new K3spanError(
        "not-found",
        `There is no cluster ${cluster}, and no ${file} that describes one.`,
      );
    }
    if (!state) await (dryRun ? workspace.createForPreview(cluster) : workspace.create(cluster));
    if (state) announceUnfinished(context, cluster, state, dryRun);
    // The program guards the hosts that the record knows.
    if (state && !dryRun) await guardHosts(context, state, state.unfinishedNodes);
    const { result, notCleaned } = await retryWithoutDeadHosts(
      workspace,
      cluster,
      state,
      force,
      () =>
        withPassphrases(context, (passphrases) =>
          retryOnConflict(() =>
            workspace.update(cluster, { ...request, passphrases }, { dryRun, nodeLog }),
          ),
        ),
    );
    const { log, outputs } = result;
    if (state && !dryRun) {
      const gone = removable(state).filter((name) => outputs.nodes && !outputs.nodes[name]);
      await undoInterruptedInstalls(context, state, gone);
      await clearIncomingHosts(context, workspace, cluster, state, gone);
      await warnOfStranded(context, state, () => workspace.state(cluster));
    }
    const { created } = nodeLog.changes;
    for (const name of state ? unsavedNodes(state, removable(state)) : [])
      if (!created.includes(name)) nodeLog.note(name, "uninstall");
    const changes = { nodes: nodeLog.changes, objects: log.objects };
    return {
      ...summarize(cluster, dryRun ? state?.outputs : outputs),
      changes,
      notCleaned,
      ...nodeLog.outcome,
      dryRun,
    };
  }

  return withWorkspace(context, (workspace) =>
    changeCluster(
      workspace,
      { cluster, dryRun },
      () => workspace.state(cluster),
      (state) => apply(workspace, state),
    ),
  );
}

/** An add-node that is about to take the lock notes its hosts too, so those are for remove-node to clear. */
function removable(state: StackState): string[] {
  const noted = state.record ? unsavedNodes(state, state.nodes) : [];
  return state.nodes.filter((name) => !noted.includes(name));
}

/** The program announces the removal of nodes that its record has. These never got into it. */
function announceUnfinished(
  { project, report }: Context,
  cluster: string,
  state: StackState,
  dryRun: boolean,
): void {
  const unfinishedNodes = removable(state).filter((name) => !state.record?.memory.nodes[name]);
  if (unfinishedNodes.length === 0) return;
  const outline = outlineOfFile(project, cluster);
  // Only the program knows whether a pool needs such a member for its `min`. The plan tells.
  const pools = poolsWithMin(project, cluster);
  const mayResume = (name: string): boolean => pools.some((pool) => name.startsWith(`${pool}-`));
  const leaving = unfinishedNodes.filter((name) => !listsNode(outline, name) && !mayResume(name));
  if (leaving.length === 0) return;
  const step = `This update ${dryRun ? "would remove" : "removes"} ${leaving.join(", ")}, which an earlier one left unfinished.`;
  report({ step, state: "warning" });
}
