import { privateNetwork } from "./firewall-rule";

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
