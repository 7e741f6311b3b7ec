// An object whose immutable field changes is deleted, and then made anew.
import { K3spanError } from "../errors";
import { fieldOf } from "../objects";
import { crdKind, groupKind, isBeingDeleted, type KubeObject } from "../manifests/object";
import type { Manifest } from "../manifests/workload-set";
import type { KubeApi, Refusal } from "./api";
import { pollUntil } from "./poll";

const immutable =
  /immutable|(may|can|must) ?not (be )?(change|updat|modif)|updates to \w+ (spec )?(for fields .* )?are forbidden/i;

/** kubernator's: these leave their pods running, and a successor adopts those that it selects. */
const orphaning = [
  "Deployment.apps",
  "StatefulSet.apps",
  "Job.batch",
  "StorageClass.storage.k8s.io",
];

/** The fields that keep `live` from becoming `wanted` in place. Its `refusal` of a dry run tells. */
export async function immutableChanges(
  api: KubeApi,
  wanted: KubeObject,
  live: KubeObject,
  { refusal, fieldManager }: { refusal: Refusal | undefined; fieldManager: string },
): Promise<string[]> {
  // A large CRD gets no dry run.
  if (groupKind(wanted) === crdKind) {
    return [
      ["spec", "scope"],
      ["spec", "names", "kind"],
    ]
      .filter((path) => fieldOf(wanted, ...path) !== fieldOf(live, ...path))
      .map((path) => path.join("."));
  }
  const { code, details } = refusal ?? {};
  const causes = code === 422 ? (details?.causes ?? []) : [];
  const fixed = causes.filter(({ message = "" }) => immutable.test(message));
  if (fixed.length === 0) return [];
  // Nothing is deleted for a successor that would be refused.
  const trial = { ...wanted, metadata: { ...wanted.metadata, name: trialName(wanted) } };
  const faults = (await api.refusal(trial, fieldManager))?.details?.causes ?? [];
  const fault = faults.find(
    ({ field }) => !/^metadata\.name|nodePort$|clusterIP/i.test(field ?? ""),
  );
  if (!fault) return [...new Set(fixed.map(({ field = "spec" }) => field))];
  throw new Error(
    `would have to be recreated, and Kubernetes finds the new ${fault.field} invalid`,
  );
}

function trialName({ metadata }: KubeObject): string {
  return `${metadata.name.slice(0, 40).replace(/[-.]+$/, "")}-k3span-trial`;
}

/**
 * The provider would replace a claim or a volume for a change to one of these, even one that
 * Kubernetes allows, and so pass over the user's consent. It is told to ignore them.
 */
export function fieldsToHold(object: KubeObject): string[] {
  const changeable =
    /^(accessModes|capacity|claimRef|mountOptions|nodeAffinity|persistentVolumeReclaimPolicy|storageClassName|volumeAttributesClassName)$/;
  const keys: Record<string, string[]> = {
    PersistentVolumeClaim: ["accessModes", "selector", "storageClassName", "volumeName"],
    PersistentVolume: Object.keys(object.spec ?? {}).filter((key) => !changeable.test(key)),
  };
  return (keys[groupKind(object)] ?? []).map((key) => `spec.${key}`);
}

export function leavesPodsRunning(object: KubeObject): boolean {
  return orphaning.includes(groupKind(object));
}

/** Deletes `live`, unless that is under way, and waits until it has gone. */
export async function deleteForRecreate(
  api: KubeApi,
  { id, timeout }: Manifest,
  live: KubeObject,
): Promise<void> {
  if (!isBeingDeleted(live)) {
    await api.delete(live, leavesPodsRunning(live) ? "Orphan" : "Background");
    if (groupKind(live) === "PersistentVolumeClaim") await deleteItsPods(api, live);
  }
  if (await hasGone(api, live, timeout)) return;
  throw new K3spanError(
    "update-failed",
    `${id} is still being deleted after ${timeout} s, so it cannot be made anew. See what its finalizers wait for, and run the same command again.`,
  );
}

export async function hasGone(api: KubeApi, live: KubeObject, seconds: number): Promise<boolean> {
  const isThere = async (): Promise<string | undefined> =>
    (await api.get(live))?.metadata.uid === live.metadata.uid ? "still there" : undefined;
  return (await pollUntil(seconds, isThere)) === undefined;
}

/** A claim stays for as long as a pod mounts it. Their successors wait for the new one. */
async function deleteItsPods(api: KubeApi, { metadata }: KubeObject): Promise<void> {
  const pods = await api.list({ apiVersion: "v1", kind: "Pod" }, { namespace: metadata.namespace });
  const mounts = (pod: KubeObject): boolean =>
    (fieldOf<object[]>(pod, "spec", "volumes") ?? []).some(
      (volume) => fieldOf(volume, "persistentVolumeClaim", "claimName") === metadata.name,
    );
  // A pod without a controller would have no successor.
  const replaceable = pods.filter((pod) => mounts(pod) && pod.metadata.ownerReferences);
  await Promise.all(replaceable.map((pod) => api.delete(pod, "Background")));
}
