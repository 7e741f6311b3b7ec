export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string | undefined;
    labels?: Record<string, string> | undefined;
    annotations?: Record<string, string> | undefined;
    [field: string]: unknown;
  };
  [field: string]: unknown;
}

export interface SourcedObject {
  readonly object: KubeObject;
  /** Its file and line. */
  readonly source: string;
  /** The path from its folder to the file that lists it. */
  readonly file?: string | undefined;
}

interface CrdSpec {
  readonly group?: string;
  readonly scope?: string;
  readonly names?: { readonly kind?: string };
}

export const crdKind = "CustomResourceDefinition.apiextensions.k8s.io";

const builtInGroups = new Set(
  `admissionregistration apiextensions apiregistration certificates coordination discovery events
  flowcontrol.apiserver networking node rbac.authorization resource scheduling storage`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
);

const podRunners = new Set([
  "DaemonSet.apps",
  "Deployment.apps",
  "Job.batch",
  "Pod",
  "ReplicaSet.apps",
  "ReplicationController",
  "StatefulSet.apps",
]);

const clusterScopedKinds = new Set(
  Object.entries({
    "": "Namespace Node PersistentVolume",
    ".admissionregistration.k8s.io":
      "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
      "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
    ".apiextensions.k8s.io": "CustomResourceDefinition",
    ".apiregistration.k8s.io": "APIService",
    ".certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
    ".flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    ".networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    ".node.k8s.io": "RuntimeClass",
    ".rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    ".resource.k8s.io": "DeviceClass ResourceSlice",
    ".scheduling.k8s.io": "PriorityClass",
    ".storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
  }).flatMap(([group, kinds]) => kinds.split(" ").map((kind) => kind + group)),
);

export type Kind = Pick<KubeObject, "apiVersion" | "kind">;

/** Empty for the core group. */
export function groupOf({ apiVersion }: Kind): string {
  return apiVersion.split("/").at(-2) ?? "";
}

/** `Kind.group`, or `Kind` in the core group, as kubectl writes it. */
export function groupKind(object: Kind): string {
  return groupOf(object) ? `${object.kind}.${groupOf(object)}` : object.kind;
}

/** Whether a CRD, and not Kubernetes itself, defines its kind. */
export function isCustom(object: Kind): boolean {
  return groupOf(object).includes(".") && !builtInGroups.has(groupOf(object));
}

/** What identifies an object, and no more. */
export function bare({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } };
}

export function isBeingDeleted(live: KubeObject): boolean {
  return live.metadata.deletionTimestamp !== undefined;
}

export function runsPods(object: Kind): boolean {
  return podRunners.has(groupKind(object));
}

/** The kind that a CRD defines; undefined for any other object. */
export function definedKind(object: KubeObject): string | undefined {
  const spec = object.spec as CrdSpec | undefined;
  return groupKind(object) === crdKind ? `${spec?.names?.kind}.${spec?.group}` : undefined;
}

/** The default namespace is left out, so that naming it or not is the same object. */
export function objectId(kind: string, namespace: string | undefined, name: string): string {
  return [kind, ...(namespace && namespace !== "default" ? [namespace] : []), name].join("/");
}

/** Tells the objects that have no namespace, as far as Kubernetes' own kinds and these CRDs say. */
export function clusterWideAmong(all: readonly KubeObject[]): (object: Kind) => boolean {
  const customKinds = new Set(
    all.filter(({ spec }) => (spec as CrdSpec | undefined)?.scope === "Cluster").map(definedKind),
  );
  return (object) => [clusterScopedKinds, customKinds].some((it) => it.has(groupKind(object)));
}

/** Gives each object's id. Kubernetes ignores a namespace on a cluster-wide object, so ids do too. */
export function identifier(all: readonly KubeObject[]): (object: KubeObject) => string {
  const isClusterWide = clusterWideAmong(all);
  return (object) => {
    const { namespace, name } = object.metadata;
    return objectId(groupKind(object), isClusterWide(object) ? undefined : namespace, name);
  };
}

export function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return value instanceof Object ? Object.values(value).flatMap(textsIn) : [];
}
