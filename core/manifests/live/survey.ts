// A look at the cluster before anything is applied: whose each object is, and what would go wrong.
import { messageOf, type Problem, problemsError } from "../../errors";
import { isTree } from "../../records";
import { isBeingDeleted, isCustom, type KubeObject, runsPods } from "../object";
import {
  isManifest,
  isRelease,
  type Manifest,
  type Ordered,
  type WorkloadSet,
} from "../workload-set";
import type { KubeApi } from "./api";
import { lossWith, prunedData, refuseDataLoss } from "./data-loss";
import { asApplied, fieldManager, isOwnedBy } from "./ownership";
import { helmWorkloads } from "./readiness";
import { immutableChanges } from "./recreate";
import { Schemas, unknownKind } from "./schemas";

export interface Standing {
  /** Whether the set made it, or will, and so may delete it. */
  readonly isOwned: boolean;
  readonly live?: KubeObject | undefined;
  /** Whether the cluster served its kind in that version. Unknown before the cluster exists. */
  readonly isServed?: boolean;
  /** False when the live object has all that the manifest says. */
  readonly differs: boolean;
  /** The immutable fields for whose change it must be recreated. */
  readonly recreateFor: readonly string[];
}

export interface Survey {
  readonly standings: ReadonlyMap<string, Standing>;
  /** Those of all Helm releases. */
  readonly helmWorkloads: readonly KubeObject[];
}

/** Throws if an object is invalid, or if data would be lost without consent. */
export async function survey(
  api: KubeApi,
  set: WorkloadSet,
  owner: string,
  lastReleases: readonly string[] = [],
): Promise<Survey> {
  const manifests = set.steps.filter(isManifest);
  const [losses, found] = await Promise.all([
    prunedData(api, set, owner, lastReleases),
    Promise.all(manifests.map((manifest) => lookUp(api, manifest, owner))),
  ]);
  await checkSchemas(api, set, new Map(found.map((it) => [it.manifest.id, it])));

  const refusals: Problem[] = [];
  const standings = found.map(async ({ manifest, ...standing }): Promise<[string, Standing]> => {
    const { id, object, source } = manifest;
    const { live, isOwned, differs } = standing;
    const refuse = (message: string): string[] => {
      refusals.push({ path: source, message: `${id} ${message}` });
      return [];
    };
    // Dropping a field from a pod's template is a change too, and makes no difference above.
    const recreateFor =
      live && !isBeingDeleted(live) && (differs || runsPods(object))
        ? await immutableChanges(
            api,
            asApplied(manifest, owner, isOwned),
            live,
            fieldManager(owner),
          ).catch((error: Error) =>
            "code" in error ? Promise.reject(error) : refuse(messageOf(error)),
          )
        : [];
    const change = `a change to ${recreateFor.join(", ")}`;
    const loss = recreateFor.length > 0 && lossWith(object);
    if (recreateFor.length > 0 && !isOwned)
      refuse(
        `cannot take ${change} in place, and is not k3span's to recreate. Delete it yourself first`,
      );
    else if (loss)
      losses.push({ path: id, message: `would be recreated for ${change}, without ${loss}` });
    return [id, { ...standing, recreateFor }];
  });
  const result = new Map(await Promise.all(standings));
  if (refusals.length > 0) throw problemsError("refused", "The cluster cannot take this", refusals);
  refuseDataLoss(losses, set);
  return {
    standings: result,
    helmWorkloads: set.steps.some(isRelease) ? await helmWorkloads(api) : [],
  };
}

async function lookUp(
  api: KubeApi,
  manifest: Manifest,
  owner: string,
): Promise<Omit<Standing, "recreateFor"> & { manifest: Manifest }> {
  const { id, object } = manifest;
  const live = await api.get(object);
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

/** Whether `live` has all of `wanted`, whatever else has been added to it. */
function holds(live: unknown, wanted: unknown): boolean {
  if (wanted === null) return true;
  if (Array.isArray(wanted)) {
    const items = (live ?? []) as unknown[];
    return items.length === wanted.length && wanted.every((item, at) => holds(items[at], item));
  }
  if (!isTree(wanted)) return live === wanted;
  return isTree(live) && Object.entries(wanted).every(([key, value]) => holds(live[key], value));
}

/** @param known what is known of the live objects. One that the cluster has as it is needs no check. */
export async function checkSchemas(
  api: KubeApi,
  { steps }: WorkloadSet,
  known: ReadonlyMap<string, Omit<Standing, "recreateFor">> = new Map(),
): Promise<void> {
  const manifests = steps.filter(isManifest);
  const releases = new Set(steps.filter(isRelease).map(({ id }) => id));
  const schemas = new Schemas(api, manifests);
  const problemsOf = async (manifest: Ordered<Manifest>): Promise<Problem[]> => {
    const { id, object, needs, validate } = manifest;
    const { differs = true, isOwned = true, live } = known.get(id) ?? {};
    if (!validate || !differs) return [];
    const mayCome = isCustom(object) && needs.some((it) => releases.has(it));
    const problems = await schemas.problems(manifest, !isOwned && live !== undefined);
    return problems ?? (mayCome ? [] : [unknownKind(manifest)]);
  };
  refuseInvalid((await Promise.all(manifests.map(problemsOf))).flat());
}

export function refuseInvalid(problems: readonly Problem[]): void {
  if (problems.length > 0)
    throw problemsError("invalid-input", "The objects do not fit their schemas", problems);
}
