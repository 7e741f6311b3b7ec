import { existsSync } from "node:fs";
import { manifestStackName } from "../../core/stack/names";
import type { Context } from "../context";
import { stackFile } from "../engine/project";
import { withWorkspace } from "../engine/workspace";
import { type ClusterOptions, type DryRunOptions, existingCluster } from "./clusters";
import { belongsTo } from "./deploy-manifests";

export interface DestroyOptions extends ClusterOptions, DryRunOptions {}

export interface DestroyResult {
  readonly clusterName: string;
  /** The nodes whose hosts were cleaned. */
  readonly removed: string[];
  /** The `deploy-manifests` sets that went with them. */
  readonly manifestSets: string[];
  readonly dryRun: boolean;
}

export function destroy(
  context: Context,
  { cluster, dryRun = false }: DestroyOptions,
): Promise<DestroyResult> {
  // The cluster is going anyway, so an API that no longer answers need not hold up its sets.
  const env = { ...context.env, PULUMI_K8S_DELETE_UNREACHABLE: "true" };
  return withWorkspace({ ...context, env }, async (workspace) => {
    const [state, stacks] = await Promise.all([
      existingCluster(workspace, cluster),
      workspace.stackNames(),
    ]);
    const prefix = manifestStackName(cluster, "");
    const sets = stacks.filter((name) => name.startsWith(prefix));
    const manifestSets = sets.map((name) => name.slice(prefix.length));
    const result = { clusterName: cluster, removed: state.nodes, manifestSets, dryRun };
    if (dryRun) return result;

    // First, while every node runs, so that controllers can release what they hold outside.
    for (const name of sets) {
      const set = await workspace.state(name);
      if (set && belongsTo(set, state.record?.memory.clusterId)) {
        await workspace.whenFree(name, () => workspace.destroy(name));
      }
      await workspace.remove(name, { force: true });
    }
    await workspace.whenFree(cluster, () => workspace.destroy(cluster));
    // A stack file's secrets may only open with its stack.
    if (!existsSync(stackFile(context.project, cluster))) await workspace.remove(cluster);
    return result;
  });
}
