import * as hcloud from "@pulumi/hcloud";
import type { Firewall, FirewallRule } from "../../../core/clouds/firewall-rule";
import { hetznerLimits } from "../../../core/clouds/hetzner";
import { egressIsOpen, rangesOf } from "../../../core/clouds/ranges";
import { K3spanError } from "../../../core/errors";
import { throwForUser } from "../../user-error";
import { named, type Scope } from "./scope";

type Rule = hcloud.types.output.FirewallRule;

const rangesPerRule = 100;

export function firewall(scope: Scope, wanted: Firewall): hcloud.Firewall {
  const { name, rules } = wanted;
  // Without an outbound rule, Hetzner lets everything out.
  const translated = rules
    .filter(({ direction }) => direction === "in" || !egressIsOpen(wanted))
    .flatMap(translate);

  const count = translated.flatMap((rule) => rule.sourceIps ?? rule.destinationIps).length;
  if (count > hetznerLimits.rules) {
    const message = `Hetzner: the firewall "${name}" has ${count} pairs of a port and a range, and the limit is ${hetznerLimits.rules}. List fewer, wider ranges in adminCidrs, nodeCidrs and firewall.`;
    throwForUser(new K3spanError("invalid-input", message));
  }
  if (translated.length > hetznerLimits.ruleEntries) {
    const message = `Hetzner: the firewall "${name}" has ${translated.length} rules, and the limit is ${hetznerLimits.ruleEntries}. List fewer, wider ranges of ports in firewall.`;
    throwForUser(new K3spanError("invalid-input", message));
  }
  return new hcloud.Firewall(
    scope.name(`firewall/${name}`),
    { ...named(scope, name), rules: translated },
    scope.shared,
  );
}

function translate({ direction, protocol, ports, peers }: FirewallRule): Rule[] {
  // Hetzner filters the public interface only, so the private network needs no rule.
  const ranges = rangesOf(peers, []);
  const port = ports ? [...new Set([ports.from, ports.to])].join("-") : "any";
  const kinds =
    protocol === "all"
      ? [{ protocol: "tcp", port }, { protocol: "udp", port }, { protocol: "icmp" }]
      : [{ protocol, port }];
  const batches = Array.from({ length: Math.ceil(ranges.length / rangesPerRule) }, (_, index) =>
    ranges.slice(index * rangesPerRule, (index + 1) * rangesPerRule),
  );
  return kinds.flatMap((kind) =>
    batches.map((batch) => ({
      direction,
      ...kind,
      [direction === "in" ? "sourceIps" : "destinationIps"]: batch,
    })),
  );
}
