import { K3spanError } from "../../../core/errors";
import { withApi } from "../../../core/kube/api";
import { deleteInventory } from "../../../core/kube/inventory";
import { hasGone } from "../../../core/kube/recreate";
import { suggestion } from "../../../core/spec/parse";
import { manifestStackName, setOwner } from "../../../core/state/names";
import type { Context } from "../../context";
import { objectsThat } from "../../engine/changes";
import { withWorkspace } from "../../engine/workspace";
import { type DryRunOptions, existingCluster } from "../cluster/clusters";
import { findCluster, type WhichCluster } from "../cluster/find-cluster";
import { belongsTo, dropSet, setName, type SetResult, setsOf } from "./manifest-sets";
import { deleteUnstored, type RemovedFromSet } from "./removed-from-set";
import { prepareRemoval } from "./set-removal";
import { reachApi } from "../cluster/api-access";

export interface RemoveManifestsOptions extends WhichCluster, DryRunOptions {
  /** The set's name. @default the folder's name */
  readonly name?: string | undefined;
  /** The folder that it was deployed from. It need not exist any more. */
  readonly folder?: string | undefined;
  /** The objects of others that may go with the set's Namespaces and CRDs, by id; or true for all. @default none */
  readonly allowDataLoss?: boolean | readonly string[] | undefined;
}

export async function removeManifests(
  context: Context,
  options: RemoveManifestsOptions,
): Promise<SetResult> {
  const { dryRun = false, allowDataLoss } = options;
  const name = setName(options);
  return withWorkspace(context, async (workspace) => {
    const cluster = await findCluster(workspace, options);
    const stack = manifestStackName(cluster, name);
    const [state, set] = await Promise.all([
      existingCluster(workspace, cluster),
      workspace.state(stack),
    ]);
    if (!set) {
      const sets = setsOf(cluster, await workspace.stackNames());
      const hint = suggestion(name, sets) || `It has ${sets.join(", ") || "none"}.`;
      throw new K3spanError("not-found", `Cluster ${cluster} has no manifest set ${name}. ${hint}`);
    }
    const { record, outputs } = state;
    await reachApi(workspace, record);
    const clusterId = record?.memory.clusterId;
    const { kubeconfig } = outputs;
    const live = kubeconfig &&
      belongsTo(set, clusterId) && { stack, state: set, owner: setOwner(name), kubeconfig };
    const deleted = live
      ? await prepareRemoval(context, workspace, live, { dryRun, allowDataLoss })
      : [];
    const objects = objectsThat(
      "deleted",
      deleted.map(({ id }) => id),
    );
    if (!dryRun) await dropSet(workspace, { cluster, stack }, set, state);
    if (!dryRun && live) {
      await deleteUnstored(live.kubeconfig, deleted);
      await withApi(live.kubeconfig, (api) => deleteInventory(api, live.owner));
      await awaitDeletions(context, live.kubeconfig, deleted);
    }
    return { clusterName: cluster, name, objects, dryRun };
  });
}

/** The provider does not wait for these, so that a node that is gone cannot hold up a `destroy`. */
async function awaitDeletions(
  { report }: Context,
  kubeconfig: string,
  deleted: readonly RemovedFromSet[],
): Promise<void> {
  const seconds = 120;
  const lingering = deleted.filter(({ id }) => /^(Namespace|Pod)\//.test(id));
  await withApi(kubeconfig, (api) =>
    Promise.all(
      lingering.map(async ({ id, live }) => {
        if (!live || (await hasGone(api, live, seconds))) return;
        const step = `${id} is still being deleted after ${seconds} s.`;
        report({ step, state: "warning" });
      }),
    ),
  );
}
