// An object that two sets hold is not deleted when it leaves one of them: the other takes it over.
import { bare, type KubeObject } from "../manifests/object";
import { originalOf } from "./addons";
import type { KubeApi } from "./api";
import { appliers, fieldManager, markedAs, ownerOf } from "./ownership";

/** What becomes of an object that leaves a set. */
export interface Fate {
  readonly isKept: boolean;
  /** The set that takes it over. */
  readonly heir?: string | undefined;
  /** Tells the cluster, once the state no longer says to delete it. */
  readonly settle?: (() => Promise<void>) | undefined;
}

export async function fateOf(api: KubeApi, live: KubeObject, owner: string): Promise<Fate> {
  const maker = ownerOf(live);
  const original = !maker && appliers(live).join() === owner && originalOf(live);
  if (original) {
    // An APIService that still led to the set's pods would keep every Namespace from being deleted.
    const putBack = async (): Promise<void> => {
      await api.apply(original, "k3span");
      await api.apply(bare(live), fieldManager(owner));
    };
    return { isKept: true, settle: putBack };
  }
  const other = appliers(live).find((name) => name !== owner);
  const isShared =
    Boolean(maker) &&
    other !== undefined &&
    // It must be able to stand on the others' fields alone.
    !(await api.refusal(bare(live), fieldManager(owner)));
  if (!isShared) return { isKept: maker !== owner };
  const heir = maker === owner ? other : undefined;
  const settle = async (): Promise<void> => {
    if (heir) await giveTo(api, live, heir);
    // Or the last holder would take this set for an heir.
    await api.apply(bare(live), fieldManager(owner));
  };
  return { isKept: true, heir, settle };
}

/** @param heir empty for no set, after which none deletes it */
export function giveTo(api: KubeApi, live: KubeObject, heir: string): Promise<void> {
  // Under a manager of its own, since the heir's would drop the heir's other fields.
  return api.apply(markedAs(bare(live), heir), "k3span");
}
