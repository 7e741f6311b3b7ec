// Tells the objects that a set made, which it may prune, from those that it only changes.
import { filterEntries, isJsonObject, mapValues } from "../objects";
import { isBeingDeleted, isCustom, type KubeObject } from "../manifests/object";
import { releaseId } from "../manifests/releases";
import type { Manifest } from "../manifests/workload-set";

/** Set on an object by the set that creates it. */
const ownerAnnotation = "k3span.io/made-by";
/** On a custom resource, whose id has a namespace or not by what is known of its CRD. */
const idAnnotation = "k3span.io/id";

/** Kubernetes and k3s make these, perhaps a moment after k3span has looked. */
const builtIn = new RegExp(
  `^(?:${[
    "Namespace/(?:default|kube-system|kube-public|kube-node-lease)",
    "ServiceAccount/(?:[^/]+/)?default",
    "ConfigMap/(?:[^/]+/)?kube-root-ca\\.crt",
    "StorageClass\\.storage\\.k8s\\.io/local-path",
    "[^/]+/kube-system/(?:coredns|kube-dns|local-path-(?:config|provisioner)|metrics-server|traefik)",
  ].join("|")})$`,
);

export function ownerOf(live: KubeObject): string | undefined {
  return live.metadata.annotations?.[ownerAnnotation];
}

export function isOwnedBy(owner: string, id: string, live: KubeObject | undefined): boolean {
  return !builtIn.test(id) && (!live || isBeingDeleted(live) || ownerOf(live) === owner);
}

/** The id that a live object was last applied under, where that can differ from its present one. */
export function lastIdOf(live: KubeObject | undefined): string | undefined {
  return live?.metadata.annotations?.[idAnnotation];
}

/** The id of the Helm release that installed a live object, if one did. */
export function installerOf({ metadata: { annotations = {} } }: KubeObject): string | undefined {
  const name = annotations["meta.helm.sh/release-name"];
  return name && releaseId(name, annotations["meta.helm.sh/release-namespace"]);
}

/** The same in every run, so that a field which leaves a manifest leaves the object too. */
export function fieldManager(owner: string): string {
  return `k3span-${owner}`;
}

function managersOf({ metadata }: KubeObject): { manager: string; operation: string }[] {
  return (metadata.managedFields ?? []) as ReturnType<typeof managersOf>;
}

export function isManagedBy(live: KubeObject, name: string): boolean {
  return managersOf(live).some(({ manager }) => manager === name);
}

/** The sets that have applied a live object. */
export function appliers(live: KubeObject): string[] {
  const prefix = fieldManager("");
  return managersOf(live)
    .filter(({ manager, operation }) => operation === "Apply" && manager.startsWith(prefix))
    .map(({ manager }) => manager.slice(prefix.length));
}

export function markedAs(object: KubeObject, owner: string): KubeObject {
  const annotations = { ...object.metadata.annotations, [ownerAnnotation]: owner };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** The object as the provider gets it. */
export function asApplied({ id, object }: Manifest, owner: string, isOwned: boolean): KubeObject {
  const annotations = {
    // k3span does its own waiting, unless the manifest tells the provider what to wait for.
    ...(object.metadata.annotations?.["pulumi.com/waitFor"]
      ? {}
      : { "pulumi.com/skipAwait": "true" }),
    // As kubectl does. The provider's default would wait for pods whose node may be gone.
    "pulumi.com/deletionPropagationPolicy": "background",
    "pulumi.com/patchForce": "true",
    "pulumi.com/patchFieldManager": fieldManager(owner),
    ...object.metadata.annotations,
    ...(isOwned ? { [ownerAnnotation]: owner } : {}),
    ...(isOwned && isCustom(object) ? { [idAnnotation]: id } : {}),
  };
  // What `kubectl get -o yaml` leaves in a file would make every apply a conflict or a change.
  const { resourceVersion, uid, managedFields, creationTimestamp, generation, ...metadata } =
    object.metadata;
  const { status, ...withoutStatus } = object;
  const body = isCustom(object) ? object : withoutStatus;
  return withoutNulls({ ...body, metadata: { ...metadata, annotations } });
}

/** The API drops a field without a value, and the provider would take that for a change in every update. */
function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T;
  if (!isJsonObject(value)) return value;
  return mapValues(
    filterEntries(value, (item) => item !== null),
    withoutNulls,
  ) as T;
}
