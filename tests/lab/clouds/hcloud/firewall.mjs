// Firewalls, which guard a server's public interface alone.
import { z } from "zod";
import { hasHostBits } from "../core/addresses.mjs";
import { block, cidr, refuseIf, text } from "../core/inputs.mjs";
import { labels, named } from "./common.mjs";

const MAX_EFFECTIVE_RULES = 500;
const ranges = z.array(cidr).max(100);

export const Firewall = {
  token: "hcloud:index/firewall:Firewall",
  required: { name: text.max(128) },
  optional: {
    labels,
    rules: z
      .array(
        block(
          {
            direction: z.enum(["in", "out"]),
            protocol: z.enum(["tcp", "udp", "icmp", "gre", "esp"]),
          },
          {
            port: text.regex(/^(any|[1-9]\d*(-\d+)?)$/),
            sourceIps: ranges,
            destinationIps: ranges,
            description: text.max(255),
          },
        ),
      )
      .max(50),
  },
  updatable: ["name", "labels", "rules"],
  ...named,
  verify({ rules = [] }) {
    for (const rule of rules) {
      const takesPort = ["tcp", "udp"].includes(rule.protocol);
      refuseIf(
        takesPort !== Boolean(rule.port),
        "invalid_input: tcp and udp alone take a port, and need one",
      );
      refuseIf(
        peersOf(rule).length === 0,
        `invalid_input: a rule for "${rule.direction}" has no addresses`,
      );
      refuseIf(
        peersOf(rule).some(hasHostBits),
        "invalid_input: a range is not the start of its block",
      );
    }
    refuseIf(
      rules.flatMap(peersOf).length > MAX_EFFECTIVE_RULES,
      "resource_limit_exceeded: effective rules",
    );
  },
};

const peersOf = (rule) => (rule.direction === "in" ? rule.sourceIps : rule.destinationIps) ?? [];

/** Everything may leave until one rule is about leaving. Without a firewall, all may enter too. */
export function firewallOf(firewallIds, account) {
  if (firewallIds.length === 0) return undefined;
  const rules = firewallIds
    .flatMap((id) => account.get(Firewall, id).rules ?? [])
    .map((rule) => {
      const [from, to = from] = rule.port?.match(/\d+/g)?.map(Number) ?? [];
      return { direction: rule.direction, protocol: rule.protocol, from, to, peers: peersOf(rule) };
    });
  const limitsLeaving = rules.some((rule) => rule.direction === "out");
  return limitsLeaving ? rules : [...rules, { direction: "out", peers: ["0.0.0.0/0"] }];
}
