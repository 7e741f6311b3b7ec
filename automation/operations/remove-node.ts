import { K3spanError } from "../../core/errors";
import { suggestion } from "../../core/spec/parse";
import type { Context } from "../context";
import { withWorkspace } from "../engine/workspace";
import { applyNodeChange, checkChange } from "./change-nodes";
import {
  type ClusterOptions,
  type ClusterSummary,
  type DryRunOptions,
  existingCluster,
  summarize,
} from "./clusters";

export interface RemoveNodeOptions extends ClusterOptions, DryRunOptions {
  /** The nodes to drain, take out of the cluster and uninstall. */
  readonly names: readonly string[];
}

export interface RemoveNodeResult extends ClusterSummary {
  /** The nodes that this call removed; not those that an earlier one had. */
  readonly removed: string[];
  readonly dryRun: boolean;
}

export function removeNode(
  context: Context,
  options: RemoveNodeOptions,
): Promise<RemoveNodeResult> {
  const { cluster, names, dryRun = false } = options;
  return withWorkspace(context, (workspace) =>
    workspace.whenFree(cluster, async () => {
      const state = await existingCluster(workspace, cluster);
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
      checkChange(state, { remove: removed });
      if (dryRun || removed.length === 0)
        return { ...summarize(cluster, state.outputs), removed, dryRun };

      const outputs = await applyNodeChange(workspace, cluster, state, { remove: removed });
      return { ...summarize(cluster, outputs), removed, dryRun };
    }),
  );
}
