// What controllers in a cluster have made outside it. That outlives the cluster, and goes on being billed.
import { fieldOf } from "../objects";
import { type KubeObject, objectId } from "../manifests/object";
import type { KubeApi } from "./api";
import { isOnCloud, withOwnBalancer } from "./destroy-guard";
import { hasGone } from "./recreate";

export interface CloudVolume {
  /** Its claim's, or its own if it has none. */
  readonly id: string;
  readonly driver: string;
  /** What its cloud knows it by. */
  readonly handle: string;
}

/** The Services that have a balancer of their own. */
export async function balancedServices(api: KubeApi): Promise<KubeObject[]> {
  const [services, nodes] = await Promise.all([
    api.list({ apiVersion: "v1", kind: "Service" }),
    api.list({ apiVersion: "v1", kind: "Node" }),
  ]);
  return withOwnBalancer(services, nodes);
}

/** A controller holds its Service until the balancer is gone. Gives those that are still held after `seconds`. */
export async function releaseBalancers(
  api: KubeApi,
  services: readonly KubeObject[],
  seconds: number,
): Promise<KubeObject[]> {
  await Promise.all(services.map((service) => api.delete(service, "Background")));
  const gone = await Promise.all(services.map((service) => hasGone(api, service, seconds)));
  return services.filter((_, index) => !gone[index]);
}

export async function cloudVolumes(api: KubeApi): Promise<CloudVolume[]> {
  const volumes = await api.list({ apiVersion: "v1", kind: "PersistentVolume" });
  return volumes.filter(isOnCloud).map((volume) => {
    const { driver = "", volumeHandle = "" } =
      fieldOf<Record<string, string>>(volume, "spec", "csi") ?? {};
    const claim = fieldOf<{ namespace: string; name: string }>(volume, "spec", "claimRef");
    const id = claim
      ? objectId("PersistentVolumeClaim", claim.namespace, claim.name)
      : objectId("PersistentVolume", undefined, volume.metadata.name);
    return { id, driver, handle: volumeHandle };
  });
}
