// What becomes of the objects that leave a set. Pulumi goes by what it stored when it last applied
// each one, and since then another set may have taken it up, or left it to this one.
import { withApi } from "../../core/manifests/live/api";
import { handOver, heirOf } from "../../core/manifests/live/handover";
import { ownerOf } from "../../core/manifests/live/ownership";
import { isReleaseId } from "../../core/manifests/releases";
import { objectOfUrn } from "../../core/stack/names";
import { type StackState, storedObject, type StoredResource } from "../engine/state";
import type { Workspace } from "../engine/workspace";

export interface LiveSet {
  readonly stack: string;
  readonly state: StackState;
  readonly owner: string;
  readonly kubeconfig: string;
}

export interface Leavers {
  readonly deleted: StoredResource[];
  /** The ids of those that another set takes over. */
  readonly handedOver: string[];
}

/** Makes the state and the cluster agree on whose each leaving object is, unless in a dry run. */
export function settleLeavers(
  workspace: Workspace,
  { stack, state, owner, kubeconfig }: LiveSet,
  staying: readonly string[],
  dryRun: boolean,
): Promise<Leavers> {
  const ids = new Set(staying);
  return withApi(kubeconfig, async (api) => {
    const looks = state.resources.flatMap((resource) => {
      const id = objectOfUrn(resource.urn);
      return id && !ids.has(id) ? look(id, resource) : [];
    });
    async function look(id: string, resource: StoredResource): Promise<Leaver> {
      const stored = isReleaseId(id) ? undefined : storedObject(resource);
      const live = stored && (await api.get(stored));
      if (!live) return { id, resource, isKept: resource.retainOnDelete ?? false };
      const isOwn = ownerOf(live) === owner;
      const heir = isOwn ? await heirOf(api, live, owner) : undefined;
      const pass = heir ? (): Promise<void> => handOver(api, live, owner, heir) : undefined;
      return { id, resource, isKept: !isOwn || heir !== undefined, pass };
    }

    const leavers = await Promise.all(looks);
    const outdated = leavers.filter((it) => it.isKept !== (it.resource.retainOnDelete ?? false));
    if (!dryRun && outdated.length > 0)
      await workspace.setRetention(
        stack,
        new Map(outdated.map((it) => [it.resource.urn, it.isKept])),
      );
    if (!dryRun) await Promise.all(leavers.flatMap(({ pass }) => pass?.() ?? []));
    return {
      deleted: leavers.filter(({ isKept }) => !isKept).map(({ resource }) => resource),
      handedOver: leavers.filter(({ pass }) => pass).map(({ id }) => id),
    };
  });
}

interface Leaver {
  readonly id: string;
  readonly resource: StoredResource;
  readonly isKept: boolean;
  readonly pass?: (() => Promise<void>) | undefined;
}
