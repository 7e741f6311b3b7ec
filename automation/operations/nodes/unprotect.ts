import { filterEntries } from "../../../core/objects";
import { givenNodes } from "../../../core/state/ownership";
import type { Context } from "../../context";
import { changeCluster } from "../../engine/recovery";
import { withWorkspace } from "../../engine/workspace";
import { asNodeName } from "../../names";
import { type ClusterOptions, type DryRunOptions, existingCluster } from "../cluster/clusters";
import { checkNodes } from "../maintenance/maintenance";
import { applyNodeChange, checkChange } from "./change-nodes";

export interface UnprotectOptions extends ClusterOptions, DryRunOptions {
  /** @default all that are protected */
  readonly names?: readonly string[] | undefined;
}

export interface UnprotectResult {
  readonly clusterName: string;
  /** The nodes that were protected until this call. */
  readonly unprotected: string[];
  readonly dryRun: boolean;
}

export function unprotect(context: Context, options: UnprotectOptions): Promise<UnprotectResult> {
  const { cluster, dryRun = false } = options;
  const named = options.names?.map(asNodeName) ?? [];
  return withWorkspace(context, (workspace) =>
    changeCluster(workspace, options, existingCluster, async (state) => {
      const all = state.record ? givenNodes(state.record) : {};
      checkNodes({ nodes: Object.keys(all) }, named);
      const chosen = filterEntries(
        all,
        ({ protect }, name) => protect === true && (named.length === 0 || named.includes(name)),
      );
      const unprotected = Object.keys(chosen);
      const change = { unprotect: unprotected };
      checkChange(state, change);
      if (!dryRun && unprotected.length > 0)
        await applyNodeChange(context, workspace, cluster, state, change);
      return { clusterName: cluster, unprotected, dryRun };
    }),
  );
}
