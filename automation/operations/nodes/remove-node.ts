import { K3spanError } from "../../../core/errors";
import { suggestion } from "../../../core/spec/parse";
import { nodeOfUrn } from "../../../core/state/names";
import type { NodeChange } from "../../../core/state/request";
import type { Context } from "../../context";
import type { DataLossOptions, ForceOptions, NotCleaned } from "../../engine/force";
import { clearIncomingHosts, unsavedNodes } from "../../engine/incoming-hosts";
import { interruptedInstalls, undoInterruptedInstalls } from "../../engine/interrupted";
import { NodeLog } from "../../engine/node-log";
import { guardHosts } from "../../engine/node-shell";
import { changeCluster } from "../../engine/recovery";
import type { StackState } from "../../engine/state";
import { withWorkspace, type Workspace } from "../../engine/workspace";
import { asNodeName } from "../../names";
import type { NodeOutcome } from "../../plan";
import { applyNodeChange, checkChange } from "./change-nodes";
import {
  type ClusterOptions,
  type ClusterSummary,
  type DryRunOptions,
  existingCluster,
  summarize,
} from "../cluster/clusters";
import { withHoldings } from "./holdings";

export interface RemoveNodeOptions
  extends ClusterOptions, DryRunOptions, ForceOptions, DataLossOptions {
  /** The nodes to drain, take out of the cluster and uninstall. */
  readonly names: readonly string[];
}

export interface RemoveNodeResult extends ClusterSummary, NodeOutcome {
  /** The nodes that this call removed; not those that an earlier one had. */
  readonly removed: string[];
  /** With `force`: the hosts that could not be cleaned. */
  readonly notCleaned: NotCleaned[];
  readonly dryRun: boolean;
}

export function removeNode(
  context: Context,
  options: RemoveNodeOptions,
  { poolsSeen }: Pick<NodeChange, "poolsSeen"> = {},
): Promise<RemoveNodeResult> {
  const { cluster, force, allowDataLoss, dryRun = false } = options;
  const names = options.names.map(asNodeName);
  return withWorkspace(context, (workspace) =>
    changeCluster(workspace, options, existingCluster, async (state) => {
      const { nodes, record } = state;
      if (!record) {
        throw new K3spanError(
          "refused",
          `Cluster ${cluster} never came up. Clear its hosts with "k3span destroy".`,
        );
      }
      const unknown = names.find((name) => !nodes.includes(name) && !record.removed.includes(name));
      if (unknown !== undefined) {
        const hint = suggestion(unknown, nodes);
        throw new K3spanError(
          "not-found",
          `Cluster ${cluster} has no node ${unknown}. ${hint}`.trim(),
        );
      }
      const removed = nodes.filter((name) => names.includes(name));
      const change = { remove: removed, force, allowDataLoss, poolsSeen };
      checkChange(state, change);
      const nodeLog = new NodeLog();
      const { outputs, notCleaned } =
        removed.length > 0
          ? await takeOut(context, workspace, cluster, state, change, { dryRun, nodeLog })
          : { outputs: state.outputs, notCleaned: [] };
      if (!dryRun && removed.length > 0 && record.memory.joined?.hasLogin === false) {
        const step = `k3span has no login on the server, so nothing was drained. Run "kubectl delete node ${removed.join(" ")}" there.`;
        context.report({ step, state: "warning" });
      }
      const outcome = dryRun
        ? await withHoldings(context, record, nodeLog.outcome)
        : nodeLog.outcome;
      return { ...summarize(cluster, outputs), removed, notCleaned, ...outcome, dryRun };
    }),
  );
}

export async function takeOut(
  context: Context,
  workspace: Workspace,
  cluster: string,
  state: StackState,
  change: ForceOptions & DataLossOptions & { readonly remove: readonly string[] },
  options: { readonly dryRun: boolean; readonly nodeLog: NodeLog },
): ReturnType<typeof applyNodeChange> {
  const { dryRun, nodeLog } = options;
  // The program guards the hosts that the record knows.
  const unrecorded = state.unfinishedNodes.filter((name) => change.remove.includes(name));
  if (!dryRun) await guardHosts(context, state, unrecorded);
  const result = await applyNodeChange(context, workspace, cluster, state, change, options);
  for (const { urn } of interruptedInstalls(state, change.remove))
    nodeLog.note(nodeOfUrn(urn) ?? "", "uninstall");
  for (const name of unsavedNodes(state, change.remove)) nodeLog.note(name, "uninstall");
  if (dryRun) return result;
  await undoInterruptedInstalls(context, state, change.remove);
  await clearIncomingHosts(context, workspace, cluster, state, change.remove);
  return result;
}
