import type { ec2 } from "@pulumi/aws/types/input";
import type { Firewall, FirewallRule } from "../../../core/clouds/firewall-rule";
import { isIpv4, isIpv6, rangesOf } from "../../../core/clouds/ranges";
import { unknownText } from "../../sdk-internals";
import { namedTags, type Scope } from "./scope";
import * as aws from "./sdk";
import type { Vpc } from "./vpc";

/** Rules are inline: each further resource makes every update of the stack slower. */
export function securityGroup(scope: Scope, vpc: Vpc, firewall: Firewall): aws.SecurityGroup {
  const rules = async (direction: FirewallRule["direction"]): Promise<Permission[]> => {
    const privateRanges = await vpc.ranges;
    if (!privateRanges) return unknownText as never;
    return firewall.rules
      .filter((rule) => rule.direction === direction)
      .map((rule) => permission(rule, privateRanges));
  };
  return new aws.SecurityGroup(
    scope.name(`firewall/${firewall.name}`),
    {
      // AWS keeps names that start so for ids.
      name: scope.args.uniqueName(firewall.name).apply((name) => name.replace(/^sg-/, "sg")),
      description: `k3span: ${firewall.name}`,
      vpcId: vpc.id,
      ingress: rules("in"),
      egress: rules("out"),
      tags: namedTags(scope, firewall.name),
    },
    scope.shared,
  );
}

type Permission = ec2.SecurityGroupIngress & ec2.SecurityGroupEgress;

function permission(rule: FirewallRule, privateRanges: readonly string[]): Permission {
  const ranges = rangesOf(rule.peers, privateRanges);
  return {
    protocol: rule.protocol === "all" ? "-1" : rule.protocol,
    fromPort: rule.ports?.from ?? 0,
    toPort: rule.ports?.to ?? 0,
    cidrBlocks: ranges.filter(isIpv4),
    ipv6CidrBlocks: ranges.filter(isIpv6),
  };
}
