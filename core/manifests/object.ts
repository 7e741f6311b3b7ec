export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly [field: string]: unknown;
}

export interface Manifest {
  /** What the object is, whichever file holds it: `Kind.group/namespace/name`. */
  readonly id: string;
  readonly object: KubeObject;
  /** Its file and line. */
  readonly source: string;
  /** Whether an update waits until it is ready. */
  readonly wait: boolean;
}

interface CrdSpec {
  readonly group?: string;
  readonly scope?: string;
  readonly names?: { readonly kind?: string };
}

export const crdKind = "CustomResourceDefinition.apiextensions.k8s.io";

const clusterScopedKinds = new Set(
  Object.entries({
    "": "Namespace Node PersistentVolume",
    ".admissionregistration.k8s.io":
      "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
      "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
    ".apiextensions.k8s.io": "CustomResourceDefinition",
    ".apiregistration.k8s.io": "APIService",
    ".flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    ".networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    ".node.k8s.io": "RuntimeClass",
    ".rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    ".scheduling.k8s.io": "PriorityClass",
    ".storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
  }).flatMap(([group, kinds]) => kinds.split(" ").map((kind) => kind + group)),
);

/** `Kind.group`, or `Kind` in the core group, as kubectl writes it. */
export function groupKind({ apiVersion, kind }: KubeObject): string {
  return apiVersion.includes("/") ? `${kind}.${apiVersion.split("/")[0]}` : kind;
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

/** Gives each object's id. Kubernetes ignores a namespace on a cluster-wide object, so ids do too. */
export function identifier(all: readonly KubeObject[]): (object: KubeObject) => string {
  const customKinds = new Set(
    all.filter(({ spec }) => (spec as CrdSpec | undefined)?.scope === "Cluster").map(definedKind),
  );
  return (object) => {
    const kind = groupKind(object);
    const isClusterWide = clusterScopedKinds.has(kind) || customKinds.has(kind);
    return objectId(
      kind,
      isClusterWide ? undefined : object.metadata.namespace,
      object.metadata.name,
    );
  };
}
