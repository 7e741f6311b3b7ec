/** Stands for the ranges of the Site's own network. */
export const privateNetwork = "private";

export interface FirewallRule {
  /** Unique in its firewall and stable, for naming resources: letters, digits and hyphens. */
  readonly name: string;
  readonly direction: "in" | "out";
  /** `all` has no ports. */
  readonly protocol: "tcp" | "udp" | "all";
  readonly ports?: { readonly from: number; readonly to: number };
  /** The other end: IPv4 and IPv6 ranges, and `privateNetwork`. Never empty. */
  readonly peers: readonly string[];
}

/** All that a machine's firewall allows, in both directions. No two rules allow the same. */
export interface Firewall {
  /** Machines whose firewalls have one name share it. */
  readonly name: string;
  readonly rules: readonly FirewallRule[];
}
