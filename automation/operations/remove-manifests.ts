import { K3spanError } from "../../core/errors";
import { withApi } from "../../core/manifests/live/api";
import { hasGone } from "../../core/manifests/live/recreate";
import { suggestion } from "../../core/spec/parse";
import { manifestStackName, objectOfUrn, setOwner } from "../../core/stack/names";
import type { Context } from "../context";
import { objectsThat } from "../engine/changes";
import { storedObject, type StoredResource } from "../engine/state";
import { withWorkspace } from "../engine/workspace";
import { type DryRunOptions, existingCluster } from "./clusters";
import { findCluster, type WhichCluster } from "./find-cluster";
import { belongsTo, dropSet, objectsOf, setName, type SetResult, setsOf } from "./manifest-sets";
import { settleLeavers } from "./set-leavers";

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
    const [{ record, outputs }, set] = await Promise.all([
      existingCluster(workspace, cluster),
      workspace.state(stack),
    ]);
    if (!set) {
      const sets = setsOf(cluster, await workspace.stackNames());
      const hint = suggestion(name, sets) || `It has ${sets.join(", ") || "none"}.`;
      throw new K3spanError("not-found", `Cluster ${cluster} has no manifest set ${name}. ${hint}`);
    }
    const clusterId = record?.memory.clusterId;
    const { kubeconfig } = outputs;
    const live = kubeconfig &&
      belongsTo(set, clusterId) && { stack, state: set, owner: setOwner(name), kubeconfig };
    const { deleted = [] } = live
      ? await workspace.whenFree(stack, () => settleLeavers(workspace, live, [], dryRun))
      : {};
    const objects = objectsThat("deleted", objectsOf(deleted));
    if (!dryRun) await dropSet(workspace, stack, set, clusterId);
    if (!dryRun && live) await awaitDeletions(context, live.kubeconfig, deleted);
    return { clusterName: cluster, name, objects, dryRun };
  });
}

/** The provider does not wait for these, so that a node that is gone cannot hold up a `destroy`. */
async function awaitDeletions(
  { report }: Context,
  kubeconfig: string,
  deleted: readonly StoredResource[],
): Promise<void> {
  const seconds = 120;
  const lingering = deleted.filter(({ type }) => /\/v1:(Namespace|Pod)$/.test(type));
  await withApi(kubeconfig, (api) =>
    Promise.all(
      lingering.map(async (resource) => {
        const object = storedObject(resource);
        if (!object || (await hasGone(api, object, seconds))) return;
        const step = `${objectOfUrn(resource.urn)} is still being deleted after ${seconds} s.`;
        report({ step, state: "warning" });
      }),
    ),
  );
}
