// Checks a set's objects against their schemas, before any is applied.
import { type Problem, problemsError } from "../errors";
import { isCustom } from "../manifests/object";
import {
  isManifest,
  isRelease,
  type Manifest,
  type Ordered,
  type WorkloadSet,
} from "../manifests/workload-set";
import { Addons } from "./addons";
import type { KubeApi } from "./api";
import { Schemas, unknownKind } from "./schemas";
import type { LiveObject } from "./live-object";

/** @param known what is known of the live objects. One that the cluster has as it is needs no check. */
export async function checkSchemas(
  api: KubeApi,
  { steps }: WorkloadSet,
  known: ReadonlyMap<string, Omit<LiveObject, "recreateFor">> = new Map(),
  addons: Addons = new Addons(api),
): Promise<void> {
  const manifests = steps.filter(isManifest);
  const releases = new Set(steps.filter(isRelease).map(({ id }) => id));
  const schemas = new Schemas(api, manifests);
  const problemsOf = async (manifest: Ordered<Manifest>): Promise<Problem[]> => {
    const { id, object, needs, validate } = manifest;
    const { differs = true, isOwned = true, live } = known.get(id) ?? {};
    if (!validate || !differs) return [];
    const problems = await schemas.problems(manifest, !isOwned && live !== undefined);
    if (problems) return problems;
    const mayComeWithRelease = isCustom(object) && needs.some((it) => releases.has(it));
    return mayComeWithRelease || (await addons.brings(object)) ? [] : [unknownKind(manifest)];
  };
  refuseInvalid((await Promise.all(manifests.map(problemsOf))).flat());
}

export function refuseInvalid(problems: readonly Problem[]): void {
  if (problems.length > 0)
    throw problemsError("invalid-input", "The objects do not fit their schemas", problems);
}
