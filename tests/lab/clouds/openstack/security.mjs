// Neutron's security groups.
import { z } from "zod";
import { cidr, flag, port, refuseIf, text } from "../core/inputs.mjs";
import { LABELLING, labelling } from "./common.mjs";
import { Port } from "./network.mjs";

const ANYWHERE = { IPv4: "0.0.0.0/0", IPv6: "::/0" };

export const SecGroup = {
  token: "openstack:networking/secGroup:SecGroup",
  optional: { ...labelling, deleteDefaultRules: flag },
  updatable: LABELLING,
  autoName: "name",
  created({ id, deleteDefaultRules }, account) {
    for (const ethertype of deleteDefaultRules ? [] : Object.keys(ANYWHERE)) {
      account.add(SecGroupRule, { securityGroupId: id, direction: "egress", ethertype });
    }
  },
};

export const SecGroupRule = {
  token: "openstack:networking/secGroupRule:SecGroupRule",
  required: {
    securityGroupId: text,
    direction: z.enum(["ingress", "egress"]),
    ethertype: z.enum(["IPv4", "IPv6"]),
  },
  optional: {
    description: labelling.description,
    protocol: z.enum(["tcp", "udp", "icmp"]),
    portRangeMin: port,
    portRangeMax: port,
    remoteIpPrefix: cidr,
    remoteGroupId: text,
  },
  partOf: (rule) => [[SecGroup, [rule.securityGroupId, rule.remoteGroupId ?? []].flat()]],
  unique(rule) {
    const { securityGroupId, direction, ethertype, protocol, portRangeMin, portRangeMax } = rule;
    const peer = rule.remoteGroupId ?? rule.remoteIpPrefix ?? ANYWHERE[ethertype];
    return [
      [securityGroupId, direction, ethertype, protocol, portRangeMin, portRangeMax, peer].join(" "),
    ];
  },
  verify({ ethertype, protocol, portRangeMin, portRangeMax, remoteIpPrefix, remoteGroupId }) {
    const hasPorts = portRangeMin || portRangeMax;
    refuseIf(hasPorts && !protocol, "A protocol must be specified when using a port range");
    refuseIf(hasPorts && !(portRangeMin <= portRangeMax), "SecurityGroupInvalidPortRange");
    refuseIf(
      remoteIpPrefix && remoteGroupId,
      "Only remote_ip_prefix or remote_group_id may be provided.",
    );
    refuseIf(
      remoteIpPrefix && remoteIpPrefix.includes(":") !== (ethertype === "IPv6"),
      `Conflicting value ethertype ${ethertype} for CIDR ${remoteIpPrefix}`,
    );
  },
};

/** A port that names no group is in the default one. A remote group means its fixed addresses. */
export function firewallOf(portId, account) {
  const groupsOf = (port) =>
    port.securityGroupIds ?? [account.all(SecGroup, { name: "default" })[0].id];
  const membersOf = (id) =>
    account.all(Port).flatMap((port) => (groupsOf(port).includes(id) ? port.allFixedIps : []));
  return groupsOf(account.get(Port, portId))
    .flatMap((securityGroupId) => account.all(SecGroupRule, { securityGroupId, ethertype: "IPv4" }))
    .map((rule) => ({
      direction: rule.direction === "ingress" ? "in" : "out",
      protocol: rule.protocol,
      from: rule.portRangeMin || undefined,
      to: rule.portRangeMax,
      peers: rule.remoteGroupId
        ? membersOf(rule.remoteGroupId)
        : [rule.remoteIpPrefix ?? ANYWHERE.IPv4],
    }));
}
