import { K3spanError } from "../../core/errors";
import { suggestion } from "../../core/spec/parse";
import { manifestStackName, objectOfUrn } from "../../core/stack/names";
import type { Context } from "../context";
import { withWorkspace } from "../engine/workspace";
import { type DryRunOptions, existingCluster } from "./clusters";
import { findCluster, type WhichCluster } from "./find-cluster";
import { belongsTo, dropSet, type SetResult, setName, setsOf } from "./manifest-sets";

export interface RemoveManifestsOptions extends WhichCluster, DryRunOptions {
  /** The set's name. @default the folder's name */
  readonly name?: string | undefined;
  /** The folder that it was deployed from. It need not exist any more. */
  readonly folder?: string | undefined;
}

export async function removeManifests(
  context: Context,
  options: RemoveManifestsOptions,
): Promise<SetResult> {
  const { dryRun = false } = options;
  const name = setName(options);
  return withWorkspace(context, async (workspace) => {
    const cluster = await findCluster(workspace, options);
    const stack = manifestStackName(cluster, name);
    const [{ record }, set] = await Promise.all([
      existingCluster(workspace, cluster),
      workspace.state(stack),
    ]);
    if (!set) {
      const sets = setsOf(cluster, await workspace.stackNames());
      const hint = suggestion(name, sets) || `It has ${sets.join(", ") || "none"}.`;
      throw new K3spanError("not-found", `Cluster ${cluster} has no manifest set ${name}. ${hint}`);
    }
    const clusterId = record?.memory.clusterId;
    const own = belongsTo(set, clusterId) ? set.resources.filter((it) => !it.retainOnDelete) : [];
    const deleted = own.flatMap(({ urn }) => objectOfUrn(urn) ?? []).sort();
    if (!dryRun) await dropSet(workspace, stack, set, clusterId);
    return { clusterName: cluster, name, objects: { created: [], changed: [], deleted }, dryRun };
  });
}
