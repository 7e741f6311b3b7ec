// Which objects must exist before which, whatever their files are called.
import {
  crdKind,
  definedKind,
  groupKind,
  type KubeObject,
  type Manifest,
  objectId,
} from "./object";

const podRunners = new Set([
  "DaemonSet.apps",
  "Deployment.apps",
  "Job.batch",
  "Pod",
  "ReplicaSet.apps",
  "ReplicationController",
  "StatefulSet.apps",
]);
const kindsThatPodsName = ["ConfigMap", "PersistentVolumeClaim", "Secret", "ServiceAccount"];

export function runsPods(object: KubeObject): boolean {
  return podRunners.has(groupKind(object));
}

export interface OrderedManifest extends Manifest {
  /** The ids of the objects, all earlier in the list, that this one needs. */
  readonly needs: readonly string[];
}

export function inApplyOrder(manifests: readonly Manifest[]): OrderedManifest[] {
  const ids = new Set(manifests.map(({ id }) => id));
  const definitions = new Map(manifests.map(({ id, object }) => [definedKind(object), id]));

  function needs(object: KubeObject): string[] {
    if (rank(object) === 0) return [];
    const { namespace } = object.metadata;
    const named = runsPods(object) ? [...new Set(textsIn(object.spec))] : [];
    return [
      objectId("Namespace", undefined, namespace ?? "default"),
      definitions.get(groupKind(object)) ?? "",
      ...named.flatMap((name) => kindsThatPodsName.map((kind) => objectId(kind, namespace, name))),
    ].filter((id) => ids.has(id));
  }

  return manifests
    .toSorted((a, b) => rank(a.object) - rank(b.object))
    .map((manifest) => ({ ...manifest, needs: needs(manifest.object) }));
}

/** Workloads go last: each holds one of the engine's few workers while it waits for its pods. */
function rank(object: KubeObject): number {
  if (["Namespace", crdKind].includes(groupKind(object))) return 0;
  return runsPods(object) ? 2 : 1;
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value instanceof Object ? Object.values(value).flatMap(textsIn) : [];
}
