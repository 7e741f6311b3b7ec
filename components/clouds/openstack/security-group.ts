import type * as pulumi from "@pulumi/pulumi";
import type { Firewall, FirewallRule } from "../../../core/clouds/firewall-rule";
import { egressIsOpen, isIpv6, rangesOf } from "../../../core/clouds/ranges";
import type { Network } from "./network";
import type { Scope } from "./scope";
import { networking } from "./sdk";

export interface SecurityGroups {
  readonly ids: pulumi.Input<string>[];
  /** They are registered once the network's ranges are known. */
  readonly rules: Promise<pulumi.Resource[]>;
}

/** Security groups filter the way to the metadata service too, and the first boot gets its key there. */
const metadataRule: FirewallRule = {
  name: "out-metadata",
  direction: "out",
  protocol: "tcp",
  ports: { from: 80, to: 80 },
  peers: ["169.254.169.254/32"],
};

export function securityGroup(scope: Scope, network: Network, firewall: Firewall): SecurityGroups {
  const name = scope.name(`firewall/${firewall.name}`);
  const group = new networking.SecGroup(
    name,
    {
      name: scope.args.uniqueName(firewall.name),
      description: `k3span: ${firewall.name}`,
      deleteDefaultRules: true,
    },
    scope.shared,
  );
  // A rule cannot be edited or repeated, so its name says all that it allows.
  const allow = (rule: FirewallRule, range: string): pulumi.Resource =>
    new networking.SecGroupRule(
      `${name}/${rule.name}/${range.replaceAll(":", "-")}`,
      {
        securityGroupId: group.id,
        direction: rule.direction === "in" ? "ingress" : "egress",
        ethertype: isIpv6(range) ? "IPv6" : "IPv4",
        protocol: rule.protocol === "all" ? undefined : rule.protocol,
        portRangeMin: rule.ports?.from,
        portRangeMax: rule.ports?.to,
        remoteIpPrefix: range,
      },
      scope.shared,
    );
  const rules = network.subnets.then((subnets) => {
    const privateRanges = subnets.map(({ range }) => range);
    return [...firewall.rules, ...(egressIsOpen(firewall) ? [] : [metadataRule])].flatMap((rule) =>
      rangesOf(rule.peers, privateRanges).map((range) => allow(rule, range)),
    );
  });
  return { ids: [group.id], rules };
}
