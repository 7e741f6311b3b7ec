import ipaddr from "ipaddr.js";
import type { K3sConfig } from "./types";
import { configText, podRange } from "./config";

/** How many nodes get a pod range out of `cluster-cidr`; undefined when that is not a CIDR. */
export function nodeCapacity(config: K3sConfig): number | undefined {
  const ranges = podRange(config).split(",");
  if (!ranges.every((range) => ipaddr.isValidCIDR(range))) return undefined;
  return Math.min(
    ...ranges.map((range) => {
      const [address, prefix] = ipaddr.parseCIDR(range);
      return Math.floor(2 ** (nodeMaskSize(config, address.kind()) - prefix));
    }),
  );
}

function nodeMaskSize(config: K3sConfig, family: "ipv4" | "ipv6"): number {
  const flags = configText(config, "kube-controller-manager-arg") ?? "";
  const given = new RegExp(`node-cidr-mask-size(?:-${family})?=(\\d+)`).exec(flags)?.[1];
  return Number(given ?? (family === "ipv4" ? 24 : 64));
}
