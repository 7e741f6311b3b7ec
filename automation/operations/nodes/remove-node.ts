import { K3spanError } from "../../../core/errors";
import { suggestion } from "../../../core/spec/parse";
import { nodeOfUrn, resourceTypes } from "../../../core/state/names";
import type { Context } from "../../context";
import type { DataLossOptions, ForceOptions, NotCleaned } from "../../engine/force";
import { undoInterruptedInstalls } from "../../engine/interrupted";
import { guardHosts } from "../../engine/node-shell";
import { changeCluster } from "../../engine/recovery";
import type { StackState } from "../../engine/state";
import { withWorkspace, type Workspace } from "../../engine/workspace";
import type { PlannedStep } from "../../plan";
import { applyNodeChange, checkChange } from "./change-nodes";
import {
  type ClusterOptions,
  type ClusterSummary,
  type DryRunOptions,
  existingCluster,
  summarize,
} from "../cluster/clusters";
import { inspectPlan } from "./inspect-change";

export interface RemoveNodeOptions
  extends ClusterOptions, DryRunOptions, ForceOptions, DataLossOptions {
  /** The nodes to drain, take out of the cluster and uninstall. */
  readonly names: readonly string[];
}

export interface RemoveNodeResult extends ClusterSummary {
  /** The nodes that this call removed; not those that an earlier one had. */
  readonly removed: string[];
  /** With `force`: the hosts that could not be cleaned. */
  readonly notCleaned: NotCleaned[];
  readonly plan: PlannedStep[];
  readonly dryRun: boolean;
}

export function removeNode(
  context: Context,
  options: RemoveNodeOptions,
): Promise<RemoveNodeResult> {
  const { cluster, names, force, allowDataLoss, dryRun = false } = options;
  return withWorkspace(context, (workspace) =>
    changeCluster(context, workspace, options, existingCluster, async (state) => {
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
      const change = { remove: removed, force, allowDataLoss };
      checkChange(state, change);
      const drains = record.memory.joined?.hasLogin !== false;
      const outcome = {
        removed,
        notCleaned: [],
        plan: removalPlan(state, removed, drains),
        dryRun,
      };
      if (dryRun || removed.length === 0) {
        const plan = await inspectPlan(context, record, change, outcome.plan);
        return { ...summarize(cluster, state.outputs), ...outcome, plan };
      }

      const { outputs, notCleaned } = await takeOut(context, workspace, cluster, state, change);
      if (!drains) {
        const step = `k3span has no login on the server, so nothing was drained. Run "kubectl delete node ${removed.join(" ")}" there.`;
        context.report({ step, state: "warning" });
      }
      return { ...summarize(cluster, outputs), ...outcome, notCleaned };
    }),
  );
}

export async function takeOut(
  context: Context,
  workspace: Workspace,
  cluster: string,
  state: StackState,
  change: ForceOptions & DataLossOptions & { readonly remove: readonly string[] },
): ReturnType<typeof applyNodeChange> {
  // The program guards the hosts that the record knows.
  const unrecorded = state.unfinishedNodes.filter((name) => change.remove.includes(name));
  await guardHosts(context, state, unrecorded);
  const result = await applyNodeChange(context, workspace, cluster, state, change);
  await undoInterruptedInstalls(context, state, change.remove);
  return result;
}

export function removalPlan(
  state: StackState,
  nodes: readonly string[],
  drains: boolean,
): PlannedStep[] {
  return nodes.flatMap((node) => {
    const hasMachine = state.resources.some(
      ({ urn, type }) => type === resourceTypes.machine && nodeOfUrn(urn) === node,
    );
    const last = { node, action: hasMachine ? "delete-machine" : "uninstall" } as const;
    return drains && state.record?.memory.nodes[node] ? [{ node, action: "drain" }, last] : [last];
  });
}
