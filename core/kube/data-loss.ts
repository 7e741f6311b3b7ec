// What holds data is deleted only with the user's consent.
import { type Problem, problemsError } from "../errors";
import {
  groupKind,
  isBeingDeleted,
  isCustom,
  type Kind,
  type KubeObject,
} from "../manifests/object";
import type { WorkloadSet } from "../manifests/workload-set";
import type { KubeApi } from "./api";
import { bystandersOf, dependentClaims, type Removal } from "./bystanders";
import { ownerOf } from "./ownership";

const dataKinds: readonly (Kind & { loss: string })[] = [
  { apiVersion: "v1", kind: "PersistentVolumeClaim", loss: "the data on its volume" },
  { apiVersion: "v1", kind: "PersistentVolume", loss: "its data" },
  { apiVersion: "v1", kind: "Namespace", loss: "all that is in it" },
  {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    loss: "every object of its kind",
  },
];

/** What deleting an object would take with it; undefined for one that holds no data. */
export function dataIn(object: Kind): string | undefined {
  return dataKinds.find((it) => groupKind(it) === groupKind(object))?.loss;
}

/** What recreating an object would take with it; undefined for one that holds no data. */
export function lossWith(object: Kind): string | undefined {
  return isCustom(object) ? "whatever its controller keeps for it" : dataIn(object);
}

/** The objects with data that a set has made. */
export async function dataMadeBy(api: KubeApi, owner: string): Promise<KubeObject[]> {
  const lists = dataKinds.map(({ loss, ...kind }) => api.list(kind, { brief: true }));
  return (await Promise.all(lists))
    .flat()
    .filter((live) => ownerOf(live) === owner && !isBeingDeleted(live));
}

/** What a removal would delete beyond its own objects. */
export async function collateralOf(api: KubeApi, removal: Removal): Promise<Problem[]> {
  const losses = await Promise.all([
    dependentClaims(api, removal),
    ...removal.objects.map((live) => bystandersOf(api, live, removal)),
  ]);
  return losses.flat();
}

/** @param allowDataLoss true for all, or a list of ids */
export function hasConsent(
  allowDataLoss: WorkloadSet["allowDataLoss"] | undefined,
  id: string,
): boolean {
  return allowDataLoss === true || (allowDataLoss || []).includes(id);
}

export function refuseDataLoss(
  losses: readonly Problem[],
  { allowDataLoss }: Partial<Pick<WorkloadSet, "allowDataLoss">>,
): void {
  const refused = losses.filter(({ path }) => !hasConsent(allowDataLoss, path));
  if (refused.length === 0) return;
  const heading =
    "This would lose data. If that is meant, list these ids under allowDataLoss, or add --allow-data-loss";
  throw problemsError("refused", heading, refused);
}
