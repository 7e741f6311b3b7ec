import { type Firewall, privateNetwork } from "./firewall-rule";

/** A rule's peers, with the network's own ranges in place of `privateNetwork` and none twice. */
export function rangesOf(peers: readonly string[], privateRanges: readonly string[]): string[] {
  return [...new Set(peers.flatMap((peer) => (peer === privateNetwork ? privateRanges : peer)))];
}

export function isIpv6(range: string): boolean {
  return range.includes(":");
}

export function isIpv4(range: string): boolean {
  return !isIpv6(range);
}

export function egressIsOpen({ rules }: Firewall): boolean {
  return rules.some(
    ({ direction, protocol, peers }) =>
      direction === "out" && protocol === "all" && peers.includes("0.0.0.0/0"),
  );
}
