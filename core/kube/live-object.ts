// How one manifest stands to the live object of its name.
import { K3spanError, messageOf, type Problem } from "../errors";
import { isJsonObject } from "../objects";
import { isBeingDeleted, type KubeObject, runsPods } from "../manifests/object";
import type { Manifest } from "../manifests/workload-set";
import type { Addons } from "./addons";
import type { KubeApi } from "./api";
import { lossWith } from "./data-loss";
import { describeFaults, type Trial, tryOut } from "./dry-run";
import type { Inventory } from "./inventory";
import { asApplied, fieldManager, isOwnedBy } from "./ownership";

export interface LiveObject {
  /** Whether the set made it, or will, and so may delete it. */
  readonly isOwned: boolean;
  readonly live?: KubeObject | undefined;
  /** Whether the cluster served its kind in that version. Unknown before the cluster exists. */
  readonly isServed?: boolean;
  /** False when the live object has all that the manifest says. */
  readonly differs: boolean;
  /** The immutable fields for whose change it must be recreated. */
  readonly recreateFor: readonly string[];
  readonly firstPatch?: Trial["firstPatch"];
}

export type Found = Omit<LiveObject, "recreateFor"> & { readonly manifest: Manifest };

export async function lookUp(
  api: KubeApi,
  addons: Addons,
  manifest: Manifest,
  { owner, isDryRun }: { readonly owner: string; readonly isDryRun: boolean },
): Promise<Found> {
  const { id, object } = manifest;
  const live = await addons.settled(manifest, isDryRun);
  const isOwned = isOwnedBy(owner, id, live);
  const isServed = (await api.resourceOf(object)) !== undefined;
  return {
    manifest,
    live,
    isOwned,
    isServed,
    differs: !holds(live, asApplied(manifest, owner, isOwned)),
  };
}

export interface Verdict extends Found, LiveObject {
  readonly refusal?: Problem;
  /** What recreating it would lose. */
  readonly loss?: Problem;
  /** The warning for a change to what k3s packages, if that is let through. */
  readonly override?: string | undefined;
}

export interface Judging {
  readonly api: KubeApi;
  readonly addons: Addons;
  readonly owner: string;
  readonly last: Inventory;
  /** Whether the update itself may change what the cluster takes for this manifest's kind. */
  readonly hasUnsettledSchema: (manifest: Manifest) => boolean;
}

export async function judge(
  found: Found,
  { api, addons, owner, last, hasUnsettledSchema }: Judging,
): Promise<Verdict> {
  const { manifest, live, isOwned, differs } = found;
  const { id, object, source, secretFields, validate } = manifest;
  const inPlace = { ...found, recreateFor: [] };
  const refused = (message: string): Verdict => ({
    ...inPlace,
    refusal: { path: source, message: `${id} ${message}` },
  });
  const isChecked = validate && !hasUnsettledSchema(manifest);
  if (live ? isBeingDeleted(live) : !isChecked || !isOwned) return inPlace;

  const undone = live && (await addons.override(manifest, live));
  // Refusing a change that the set has made already would only block its other changes.
  if (undone && !undone.isRival && !last.objects[id]?.mayOverride) return refused(undone.message);
  const override = undone && `${id} ${undone.message}.`;

  // Dropping a field from a pod's template is a change too, and makes no difference in `differs`.
  if (!differs && !runsPods(object)) return { ...inPlace, override };
  let trial: Trial;
  try {
    trial = await tryOut(api, asApplied(manifest, owner, isOwned), live, fieldManager(owner));
  } catch (error) {
    if (error instanceof K3spanError) throw error;
    return refused(messageOf(error));
  }
  const { recreateFor, firstPatch, faults } = trial;
  if (faults.length > 0 && isChecked) {
    const hidesValues = object.kind === "Secret" || secretFields.length > 0;
    return refused(`is not valid: ${describeFaults(faults, hidesValues)}`);
  }
  if (recreateFor.length === 0) return { ...inPlace, firstPatch, override };
  const change = `a change to ${recreateFor.join(", ")}`;
  if (!isOwned)
    return refused(
      `cannot take ${change} in place, and is not k3span's to recreate. Delete it yourself first`,
    );
  const lost = lossWith(object);
  const message = `would be recreated for ${change}, without ${lost}`;
  return { ...found, recreateFor, override, ...(lost ? { loss: { path: id, message } } : {}) };
}

/** Whether `live` has all of `wanted`, whatever else has been added to it. */
function holds(live: unknown, wanted: unknown): boolean {
  if (wanted === null) return true;
  if (Array.isArray(wanted)) {
    const items = (live ?? []) as unknown[];
    return items.length === wanted.length && wanted.every((item, at) => holds(items[at], item));
  }
  if (!isJsonObject(wanted)) return live === wanted;
  return (
    isJsonObject(live) && Object.entries(wanted).every(([key, value]) => holds(live[key], value))
  );
}
