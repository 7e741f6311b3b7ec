// Tells the objects that a set made, which it may prune, from those that it only changes.
import { KubeApi } from "./api";
import type { Manifest } from "./object";

/** Set on an object by the set that creates it. */
export const ownerAnnotation = "k3span.io/made-by";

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

export function isBuiltIn(id: string): boolean {
  return builtIn.test(id);
}

/** The ids of the objects that are in the cluster and that `owner` did not make. */
export async function foreignObjects(
  manifests: readonly Manifest[],
  owner: string,
  kubeconfig: string,
): Promise<Set<string>> {
  const api = new KubeApi(kubeconfig);
  try {
    const live = await Promise.all(manifests.map(({ object }) => api.liveMetadata(object)));
    const isForeign = (index: number): boolean =>
      live[index] !== undefined && live[index].annotations?.[ownerAnnotation] !== owner;
    return new Set(manifests.filter((_, index) => isForeign(index)).map(({ id }) => id));
  } finally {
    api.close();
  }
}
