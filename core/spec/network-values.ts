// The spec's ranges, ports and addresses.
import ipaddr from "ipaddr.js";
import { z } from "zod";
import * as value from "../values/schemas";

/** A bare address is a range of one. Host bits are cleared, since clouds refuse or rewrite them. */
const cidr = z
  .string()
  .trim()
  .overwrite((text) => (text.includes("/") ? text : `${text}/${text.includes(":") ? 128 : 32}`))
  .refine((text) => ipaddr.IPv4.isValidCIDRFourPartDecimal(text) || ipaddr.IPv6.isValidCIDR(text), {
    error: ({ input }) => `"${String(input)}" is not a range such as 203.0.113.0/24`,
  })
  .transform((text) => {
    const family = text.includes(":") ? ipaddr.IPv6 : ipaddr.IPv4;
    return `${family.networkAddressFromCIDR(text).toString()}/${text.split("/")[1]}`;
  });

export const cidrs = z.array(cidr).min(1, "must name at least one range");

export function portRange(ports: string): { from: number; to: number } {
  const [from = 0, to = from] = ports.split("-").map(Number);
  return { from, to };
}

const ports = z
  .union([z.string(), z.number()], "expected a port, or a range such as 8000-8100")
  .transform((given) => String(given).replaceAll(" ", ""))
  .refine(
    (text) => {
      const { from, to } = portRange(text);
      return /^\d+(-\d+)?$/.test(text) && from <= to && to <= 65535;
    },
    { error: ({ input }) => `"${String(input)}" is not a port, or a range such as 8000-8100` },
  );

const rule = { protocol: value.oneOf(["tcp", "udp", "all"]).optional(), ports: ports.optional() };
const hasPortsIfNeeded = (it: { protocol?: string; ports?: string }): boolean =>
  (it.protocol === "all") === (it.ports === undefined);
const portsNeeded = "tcp and udp need ports, and protocol all takes none";

export const firewallRules = {
  ingress: z
    .array(
      z.strictObject({ ...rule, sources: cidrs.optional() }).refine(hasPortsIfNeeded, portsNeeded),
    )
    .optional(),
  egress: z
    .array(
      z
        .strictObject({ ...rule, destinations: cidrs.optional() })
        .refine(hasPortsIfNeeded, portsNeeded),
    )
    .optional(),
};

/** `host`, `host:port` or an https URL, kept as the URL. */
export const endpoint = z
  .string()
  .trim()
  .overwrite((text) => text.replace(/^(https:\/\/)?/i, "https://").replace(/\/$/, ""))
  .refine(
    (url) => /^https:\/\/([\w.-]+|\[[\da-f:]+\])(:\d+)?$/i.test(url) && URL.canParse(url),
    "expected a host name or address, perhaps with a port",
  );

export function endpointParts(url: string): { host: string; port: number | undefined } {
  const port = /:(\d+)$/.exec(url)?.[1];
  return {
    host: new URL(url).hostname.replace(/[[\]]/g, ""),
    port: port ? Number(port) : undefined,
  };
}

export const virtualAddress = z
  .string()
  .trim()
  .refine((text) => ipaddr.IPv4.isValidFourPartDecimal(text), {
    error: ({ input }) =>
      `"${String(input)}" is not an IPv4 address such as 192.168.1.50, without a port or a prefix`,
  });
