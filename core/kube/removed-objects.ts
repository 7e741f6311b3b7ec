// The objects that a set has applied and lists no more.
import { problemsError } from "../errors";
import { isBeingDeleted, type KubeObject } from "../manifests/object";
import type { UnreadFile, WorkloadSet } from "../manifests/workload-set";
import type { KubeApi } from "./api";
import { idOf } from "./contents";
import { dataMadeBy } from "./data-loss";
import { type Fate, fateOf } from "./handover";
import type { Inventory, InventoryEntry } from "./inventory";

export interface RemovedObject extends Fate, Pick<InventoryEntry, "origin"> {
  readonly id: string;
  readonly live: KubeObject;
  /** Whether Pulumi, left to itself, would delete it. */
  readonly wasOwned: boolean;
}

/** @param staying the live objects of those that it lists */
export async function removedObjectsOf(
  api: KubeApi,
  owner: string,
  { objects }: Inventory,
  staying: ReadonlyMap<string, KubeObject | undefined>,
): Promise<RemovedObject[]> {
  const gone = Object.entries(objects).filter(([id]) => !staying.has(id));
  const recorded = gone.map(async ([id, { object, isOwned, origin }]) => {
    const live = await api.get(object);
    return live && !isBeingDeleted(live) ? { id, live, wasOwned: isOwned, origin } : [];
  });
  // Data is guarded even if the inventory has missed it.
  const marked = (await dataMadeBy(api, owner))
    .map((live) => ({ id: idOf(live), live, wasOwned: true, origin: null }))
    .filter(({ id }) => !(id in objects) && !staying.has(id));
  // A custom resource's id changes when its CRD becomes known, and it is the same object.
  const stayingUids = new Set([...staying.values()].map((live) => live?.metadata.uid));
  const removed = [...(await Promise.all(recorded)).flat(), ...marked]
    .filter(({ live }) => !stayingUids.has(live.metadata.uid))
    .map(async (object) => ({ ...object, ...(await fateOf(api, object.live, owner)) }));
  return Promise.all(removed);
}

/** A file that has been emptied or damaged is no order to prune. */
export function refuseUnreadFiles(
  { steps, unread = [] }: WorkloadSet,
  removed: readonly RemovedObject[],
): void {
  const groups = new Set(steps.map(({ group }) => group));
  const held = ({ group, file }: UnreadFile, { origin }: RemovedObject): boolean => {
    if (!origin) return origin === undefined;
    // A set may be deployed from a folder of another name each time.
    const isSameFolder = origin.group === group || !groups.has(origin.group);
    return isSameFolder && `${origin.file}/`.startsWith(file && `${file}/`);
  };
  const problems = unread.flatMap((file) => {
    const ids = removed.filter((it) => !it.isKept && held(file, it)).map(({ id }) => id);
    const message = `${file.why}, so ${ids.join(", ")} would be deleted`;
    return ids.length > 0 ? { path: file.path, message } : [];
  });
  if (problems.length === 0) return;
  const heading =
    "Objects can no longer be read from these. Mend each, or to prune its objects, delete or exclude it";
  throw problemsError("invalid-input", heading, problems);
}
