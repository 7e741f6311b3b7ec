// Virtual machines on a libvirt hypervisor.
import type { Cloud } from "./cloud";
import { problems, warnings } from "./libvirt/rules";
import { schema, type Settings, withDefaults } from "./libvirt/settings";
import { siteName } from "./site-name";

/** The login is left out, so that another user or key file replaces nothing. */
function site(settings: Settings): string {
  const { host, searchParams } = new URL(withDefaults(settings).uri);
  return siteName([host || "local", searchParams.get("socket") ?? undefined]);
}

export const libvirt: Cloud<typeof schema> = {
  schema,
  lacksFirewall: true,
  site,
  network(settings) {
    // Bridges of one name on several hypervisors are taken to be one LAN.
    if (settings.bridge) return `bridge ${settings.bridge}`;
    return `${site(settings)} ${settings.network ?? `NAT ${settings.subnet ?? "network"}`}`;
  },
  size(settings) {
    const { memory, vcpus, diskSize } = withDefaults(settings);
    return { memory, vcpus, diskSize };
  },
  placement: ({ pool, network, bridge, subnet, address }) => ({
    pool,
    network,
    bridge,
    subnet,
    address,
  }),
  problems,
  warnings,
  // virsh and ssh find their own, in too many places to tell beforehand.
  missingCredentials: () => undefined,
};
