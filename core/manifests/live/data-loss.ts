// What holds data is deleted only with the user's consent.
import { type Problem, problemsError } from "../../errors";
import { groupKind, isBeingDeleted, isCustom, type Kind, objectId } from "../object";
import type { WorkloadSet } from "../workload-set";
import type { KubeApi } from "./api";
import { installerOf, ownerOf } from "./ownership";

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

/** What recreating an object would take with it; undefined for one that holds no data. */
export function lossWith(object: Kind): string | undefined {
  if (isCustom(object)) return "whatever its controller keeps for it";
  return dataKinds.find((it) => groupKind(it) === groupKind(object))?.loss;
}

/**
 * The objects with data that applying `set` would prune, by id. The cluster is asked, since the
 * program cannot read the state.
 * @param lastReleases the ids of the Helm releases of the last update
 */
export async function prunedData(
  api: KubeApi,
  { steps }: WorkloadSet,
  owner: string,
  lastReleases: readonly string[],
): Promise<Problem[]> {
  const staying = new Set(steps.map(({ id }) => id));
  const leaving = lastReleases.filter((id) => !staying.has(id));
  const lists = dataKinds.map(async ({ loss, ...kind }) =>
    (await api.list(kind, { brief: true })).flatMap((live) => {
      const { name, namespace, annotations } = live.metadata;
      const path = objectId(groupKind(kind), namespace, name);
      const isPruned = ownerOf(live) === owner && !staying.has(path);
      const isUninstalled =
        leaving.includes(installerOf(live) ?? "") &&
        annotations?.["helm.sh/resource-policy"] !== "keep";
      if (isBeingDeleted(live) || !(isPruned || isUninstalled)) return [];
      return { path, message: `would be deleted, with ${loss}` };
    }),
  );
  return (await Promise.all(lists)).flat();
}

export function refuseDataLoss(losses: readonly Problem[], { allowDataLoss }: WorkloadSet): void {
  if (allowDataLoss === true) return;
  const refused = losses.filter(({ path }) => !(allowDataLoss || []).includes(path));
  if (refused.length === 0) return;
  const heading =
    "This would lose data. If that is meant, list these ids under allowDataLoss, or add --allow-data-loss";
  throw problemsError("refused", heading, refused);
}
