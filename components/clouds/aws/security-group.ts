import type { ec2 } from "@pulumi/aws/types/input";
import * as pulumi from "@pulumi/pulumi";
import type { Firewall, FirewallRule } from "../../../core/clouds/firewall-rule";
import { isIpv4, isIpv6, rangesOf } from "../../../core/clouds/ranges";
import { unknownText } from "../../sdk-internals";
import { namedTags, type Scope } from "./scope";
import * as aws from "./sdk";
import type { Vpc } from "./vpc";

export interface SecurityGroup {
  readonly id: pulumi.Output<string>;
  /** Resolves once the account is known to take its rules. */
  readonly checked: Promise<unknown>;
}

/** For each direction and IP family. An account can have it raised. */
const defaultRuleQuota = 60;

/** Rules are inline: each further resource makes every update of the stack slower. */
export function securityGroup(scope: Scope, vpc: Vpc, firewall: Firewall): SecurityGroup {
  const rules = async (direction: FirewallRule["direction"]): Promise<Permission[]> => {
    const privateRanges = await vpc.ranges;
    if (!privateRanges) return unknownText as never;
    const permissions = firewall.rules
      .filter((rule) => rule.direction === direction)
      .map((rule) => permission(rule, privateRanges));
    await checkQuota(scope, firewall.name, permissions);
    return permissions;
  };
  const [ingress, egress] = [rules("in"), rules("out")];

  const { id } = new aws.SecurityGroup(
    scope.name(`firewall/${firewall.name}`),
    {
      // AWS keeps names that start so for ids.
      name: scope.args.uniqueName(firewall.name).apply((name) => name.replace(/^sg-/, "sg")),
      description: `k3span: ${firewall.name}`,
      vpcId: vpc.id,
      ingress,
      egress,
      tags: namedTags(scope, firewall.name),
    },
    scope.shared,
  );
  return { id, checked: Promise.all([ingress, egress]) };
}

/** The provider revokes a group's old rules before it finds out that the new ones are too many. */
async function checkQuota(
  { lookups }: Scope,
  group: string,
  permissions: readonly Permission[],
): Promise<void> {
  const count = Math.max(
    permissions.flatMap((it) => it.cidrBlocks).length,
    permissions.flatMap((it) => it.ipv6CidrBlocks).length,
  );
  if (count <= defaultRuleQuota) return;

  const problem = `The security group "${group}" has ${count} pairs of a port and a range`;
  const advice = "List fewer, wider ranges in adminCidrs, nodeCidrs and firewall";
  const quota = await lookups.find(
    "the quota of rules in a security group",
    `${problem}, and the default quota is ${defaultRuleQuota}. ${advice}, or allow servicequotas:GetServiceQuota if yours is higher.`,
    (opts) => aws.getServiceQuota({ serviceCode: "vpc", quotaCode: "L-0EA8095F" }, opts),
  );
  if (quota && count > quota.value)
    lookups.refuse(`${problem}, and the quota is ${quota.value}. ${advice}, or have it raised.`);
}

type Permission = ec2.SecurityGroupIngress &
  ec2.SecurityGroupEgress &
  Record<"cidrBlocks" | "ipv6CidrBlocks", string[]>;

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
