import { aws } from "./aws";
import type { Cloud } from "./cloud";
import { hetzner } from "./hetzner";
import { libvirt } from "./libvirt";
import { openstack } from "./openstack";

/** Every cloud that makes machines, by its name in the spec. */
export const clouds = { aws, openstack, hetzner, libvirt };

export type CloudName = keyof typeof clouds;

export function cloudNamed(name: string): Cloud {
  return (clouds as Record<string, unknown>)[name] as Cloud;
}

/** Whether a node's `cloud` is one that runs its network and its balancers, as a libvirt host does not. */
export function isManagedCloud(name: string): boolean {
  return name !== "edge" && name !== "libvirt";
}
