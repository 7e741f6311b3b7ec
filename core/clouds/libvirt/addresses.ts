// Addresses that follow from a name, so that two clusters seldom want the same one.
import { digest } from "../../objects";

/**
 * A locally administered hardware address, by which cloud-init finds the card to give a fixed
 * address. Machines on DHCP get a random one, lest they be taken for the machine they replace.
 */
export function fixedMac(domain: string): string {
  return `52${digest(domain).slice(0, 10).replace(/../g, ":$&")}`;
}

/** The /24 ranges to try for a network, each as its first three numbers. */
export function subnetPrefixes(network: string, subnet: string | undefined): string[] {
  if (subnet) return [subnet.replace(".0/24", "")];
  // Above libvirt's own 192.168.122.0/24 and the usual home networks.
  const [lowest, choices, tries] = [128, 120, 20];
  const start = parseInt(digest(network).slice(0, 4), 16);
  return Array.from({ length: tries }, (_, n) => `192.168.${lowest + ((start + n) % choices)}`);
}

export function withoutPrefix(address: string): string {
  return address.replace(/\/.*/, "");
}
