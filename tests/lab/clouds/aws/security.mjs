// Security groups and their rules.
import { z } from "zod";
import { block, flag, refuseIf, text, texts } from "../core/inputs.mjs";
import { LoadBalancer } from "./balancer.mjs";
import { idOf, range, tags } from "./common.mjs";
import { Instance } from "./compute.mjs";
import { Vpc } from "./network.mjs";

export const RULES_PER_GROUP = 60;
const description = text.regex(/^[\w .:/()#,@[\]+=&;{}!$*-]{0,255}$/);
const protocol = z.enum(["tcp", "udp", "icmp", "-1"]);
const port = z.int().min(-1).max(65535);

const inlineRules = z.array(
  block(
    { protocol, fromPort: port, toPort: port },
    {
      cidrBlocks: z.array(range),
      ipv6CidrBlocks: z.array(z.cidrv6()),
      securityGroups: texts,
      self: flag,
      description,
    },
  ),
);

export const SecurityGroup = {
  token: "aws:ec2/securityGroup:SecurityGroup",
  required: { name: description.regex(/^(?!sg-)./) },
  optional: {
    vpcId: text,
    description,
    ingress: inlineRules,
    egress: inlineRules,
    revokeRulesOnDelete: flag,
    tags,
  },
  updatable: ["ingress", "egress", "revokeRulesOnDelete", "tags"],
  autoName: "name",
  id: idOf("sg"),
  needs: ({ vpcId, ingress = [], egress = [] }) => [
    [Vpc, vpcId],
    [SecurityGroup, [...ingress, ...egress].flatMap((rule) => rule.securityGroups ?? [])],
  ],
  unique: ({ name, vpcId }) => [`the name ${name} in ${vpcId}`],
  verify(group) {
    for (const { protocol, fromPort, toPort } of [group.ingress ?? [], group.egress ?? []].flat()) {
      refuseIf(protocol === "-1" && (fromPort || toPort), "The ports of protocol -1 must be 0.");
    }
    verifyRules(inlineRulesOf(group));
  },
  create: ({ vpcId }, account) => ({ vpcId: vpcId ?? account.all(Vpc, { default: true })[0].id }),
};

const ruleType = (kind, direction) => ({
  token: `aws:vpc/securityGroup${kind}Rule:SecurityGroup${kind}Rule`,
  required: { securityGroupId: text, ipProtocol: protocol },
  optional: {
    fromPort: port,
    toPort: port,
    cidrIpv4: range,
    cidrIpv6: z.cidrv6(),
    referencedSecurityGroupId: text,
    description,
    tags,
  },
  updatable: [
    ...["ipProtocol", "fromPort", "toPort", "description", "tags"],
    ...["cidrIpv4", "cidrIpv6", "referencedSecurityGroupId"],
  ],
  id: idOf("sgr"),
  partOf: (rule) => [[SecurityGroup, rule.securityGroupId]],
  needs: ({ securityGroupId, referencedSecurityGroupId: other }) =>
    other === securityGroupId ? [] : [[SecurityGroup, other]],
  verify(rule, account) {
    const peers = [rule.cidrIpv4, rule.cidrIpv6, rule.referencedSecurityGroupId].filter(Boolean);
    refuseIf(peers.length !== 1, "A rule takes exactly one range or group.");
    const others = rulesOf(rule.securityGroupId, account).filter(({ id }) => !id || id !== rule.id);
    verifyRules([...others, separateRule(rule, direction)]);
  },
});

export const IngressRule = ruleType("Ingress", "in");
export const EgressRule = ruleType("Egress", "out");

const ruleOf = (direction, protocol, { fromPort: from, toPort: to }, peer) =>
  protocol === "-1" ? { direction, peer } : { direction, protocol, from, to, peer };

function separateRule(rule, direction) {
  const peer = rule.cidrIpv4 ?? rule.cidrIpv6 ?? rule.referencedSecurityGroupId;
  return { id: rule.id, ...ruleOf(direction, rule.ipProtocol, rule, peer) };
}

function inlineRulesOf({ id = "self", ingress = [], egress = [] }) {
  const expand = (direction) => (rule) =>
    [rule.cidrBlocks, rule.ipv6CidrBlocks, rule.securityGroups, rule.self && id]
      .flat()
      .filter(Boolean)
      .map((peer) => ruleOf(direction, rule.protocol, rule, peer));
  return [...ingress.flatMap(expand("in")), ...egress.flatMap(expand("out"))];
}

const rulesOf = (securityGroupId, account) => [
  ...inlineRulesOf(account.get(SecurityGroup, securityGroupId)),
  ...account.all(IngressRule, { securityGroupId }).map((rule) => separateRule(rule, "in")),
  ...account.all(EgressRule, { securityGroupId }).map((rule) => separateRule(rule, "out")),
];

function verifyRules(rules) {
  const seen = new Set();
  const counts = {};
  for (const { direction, protocol, from, to, peer } of rules) {
    const rule = [direction, protocol, from, to, peer].join(" ");
    refuseIf(protocol && !(from <= to), `InvalidParameterValue: bad port range in ${rule}`);
    refuseIf(seen.has(rule), `InvalidPermission.Duplicate: ${rule}`);
    seen.add(rule);
    const quota = `${direction} ${peer.includes(":")}`;
    counts[quota] = (counts[quota] ?? 0) + 1;
    refuseIf(counts[quota] > RULES_PER_GROUP, "RulesPerSecurityGroupLimitExceeded");
  }
}

export function requireGroupsIn(vpcId, groupIds, account) {
  for (const id of groupIds) {
    refuseIf(account.get(SecurityGroup, id).vpcId !== vpcId, `${id} is not in ${vpcId}.`);
  }
}

/** A rule that names a group matches its members' private addresses only. */
export function firewallOf(groupIds, account) {
  const membersOf = (id) => [
    ...account
      .all(Instance)
      .flatMap((one) => (one.vpcSecurityGroupIds.includes(id) ? one.privateIp : [])),
    ...account
      .all(LoadBalancer)
      .flatMap((one) => (one.securityGroups?.includes(id) ? one.lab.address : [])),
  ];
  return groupIds
    .flatMap((id) => rulesOf(id, account))
    .map(({ peer, ...rule }) => ({
      ...rule,
      peers: peer.startsWith("sg-") ? membersOf(peer) : [peer],
    }));
}
