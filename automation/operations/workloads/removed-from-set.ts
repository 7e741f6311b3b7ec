// What becomes of the objects that leave a set. Pulumi goes by what it stored when it last applied
// each one, and since then another set may have taken it up, or left it to this one.
import { type KubeApi, withApi } from "../../../core/kube/api";
import { type Fate, fateOf } from "../../../core/kube/handover";
import { storedInventory } from "../../../core/kube/inventory";
import { lastIdOf } from "../../../core/kube/ownership";
import type { KubeObject } from "../../../core/manifests/object";
import { isReleaseId } from "../../../core/manifests/releases";
import { objectOfUrn } from "../../../core/state/names";
import { type StackState, storedObject, type StoredResource } from "../../engine/state";
import type { Workspace } from "../../engine/workspace";
import { objectsOf } from "./manifest-sets";

export interface LiveSet {
  readonly stack: string;
  readonly state: StackState;
  readonly owner: string;
  readonly kubeconfig: string;
}

export interface RemovedFromSet extends Fate {
  readonly id: string;
  /** Absent for one that a killed update made, and had no time to store. */
  readonly resource?: StoredResource;
  /** Absent for a release, and for an object that has gone. */
  readonly live?: KubeObject;
}

interface SettleOptions {
  readonly staying: readonly string[];
  readonly dryRun: boolean;
  /** May keep more of them, or throw, before anything is changed. */
  readonly review?: (api: KubeApi, removed: RemovedFromSet[]) => Promise<RemovedFromSet[]>;
}

/**
 * Makes the state and the cluster agree on whose each leaving object is, unless in a dry run.
 * Gives those that are to be deleted.
 */
export function settleRemoved(
  workspace: Workspace,
  { stack, state, owner, kubeconfig }: LiveSet,
  { staying, dryRun, review }: SettleOptions,
): Promise<RemovedFromSet[]> {
  const ids = new Set(staying);
  return withApi(kubeconfig, async (api) => {
    const looks = state.resources.flatMap((resource) => {
      const id = objectOfUrn(resource.urn);
      return id && !ids.has(id) ? look(id, resource) : [];
    });
    async function look(id: string, resource: StoredResource): Promise<RemovedFromSet> {
      const stored = isReleaseId(id) ? undefined : storedObject(resource);
      const live = stored && (await api.get(stored));
      if (!live) return { id, resource, isKept: resource.retainOnDelete ?? false };
      return { id, resource, live, ...(await fateOf(api, live, owner)) };
    }

    const known = new Set([...ids, ...objectsOf(state.resources)]);
    const found = [...(await Promise.all(looks)), ...(await unstored(api, owner, known))];
    const removed = review ? await review(api, found) : found;
    const outdated = removed.flatMap(({ resource, isKept }) =>
      resource && isKept !== (resource.retainOnDelete ?? false)
        ? [[resource.urn, isKept] as const]
        : [],
    );
    if (!dryRun && outdated.length > 0) await workspace.setRetention(stack, new Map(outdated));
    if (!dryRun) await Promise.all(removed.flatMap(({ settle }) => settle?.() ?? []));
    return removed.filter(({ isKept }) => !isKept);
  });
}

/** The set's objects that the cluster's inventory has, beyond those that are `known`. */
export async function unstored(
  api: KubeApi,
  owner: string,
  known: ReadonlySet<string>,
): Promise<RemovedFromSet[]> {
  const { objects = {} } = (await storedInventory(api, owner)) ?? {};
  const looks = Object.entries(objects).map(async ([id, { object }]) => {
    const live = known.has(id) ? undefined : await api.get(object);
    // A custom resource that has only changed its id is still the state's.
    if (!live || known.has(lastIdOf(live) ?? id)) return [];
    return { id, live, ...(await fateOf(api, live, owner)) };
  });
  return (await Promise.all(looks)).flat();
}

/** After Pulumi has deleted the others. */
export function deleteUnstored(
  kubeconfig: string,
  removed: readonly RemovedFromSet[],
): Promise<unknown> {
  const objects = removed.flatMap(({ resource, live }) => (resource ? [] : (live ?? [])));
  return withApi(kubeconfig, (api) =>
    Promise.all(objects.map((it) => api.delete(it, "Background"))),
  );
}
