// The network load balancer.
import { randomBytes } from "node:crypto";
import { z } from "zod";
import { nextAddress, nextPublicAddress } from "../core/addresses.mjs";
import { block, flag, port, refuseIf, text, texts } from "../core/inputs.mjs";
import { ACCOUNT_ID, partitionOf, tags } from "./common.mjs";
import { Instance } from "./compute.mjs";
import { linkIn, requireGateway, Subnet, Vpc } from "./network.mjs";
import { firewallOf, requireGroupsIn, SecurityGroup } from "./security.mjs";

const IDLE_SECONDS = 350;
const name = text.regex(
  /^(?!internal-|-)[A-Za-z0-9-]{1,32}(?<!-)$/,
  "is 1 to 32 letters, digits and inner hyphens",
);
const tcp = z.literal("TCP");
const threshold = z.int().min(2).max(10);
const token = () => randomBytes(8).toString("hex");
const arnOf = (kind) => (_, account) =>
  `arn:${partitionOf(account)}:elasticloadbalancing:${account.region}:${ACCOUNT_ID}:${kind}/${token()}`;

/** AWS takes minutes to register a target. With one of these, no balancer forwards for that long. */
export const Registration = {
  token: "aws:lab:Registration",
  required: { seconds: z.int() },
  create: ({ seconds }) => ({ endsAt: Date.now() + seconds * 1000 }),
};

export const LoadBalancer = {
  token: "aws:lb/loadBalancer:LoadBalancer",
  required: { name, loadBalancerType: z.literal("network"), subnets: texts.min(1) },
  optional: { internal: flag, securityGroups: texts, enableCrossZoneLoadBalancing: flag, tags },
  updatable: ["subnets", "securityGroups", "enableCrossZoneLoadBalancing", "tags"],
  replacesOn: {
    subnets: (olds, news) => olds.subnets.some((id) => !news.subnets.includes(id)),
    securityGroups: (olds, news) => !olds.securityGroups?.length || !news.securityGroups?.length,
  },
  autoName: "name",
  id: arnOf("loadbalancer/net"),
  needs: ({ subnets, securityGroups }) => [
    [Subnet, subnets],
    [SecurityGroup, securityGroups],
  ],
  unique: ({ name }) => [`the name ${name}`],
  verify(balancer, account) {
    const { subnets, securityGroups = [], internal } = balancer;
    const { vpcId } = account.get(Subnet, subnets[0]);
    refuseIf(
      new Set(zonesOf(balancer, account)).size < subnets.length,
      "InvalidConfigurationRequest: a load balancer takes one subnet in each zone",
    );
    requireGroupsIn(vpcId, securityGroups, account);
    if (!internal) requireGateway(vpcId, account);
  },
  create({ id, name, subnets, internal }, account) {
    const { vpcId, cidrBlock } = account.get(Subnet, subnets[0]);
    const publicAddress = internal ? undefined : nextPublicAddress(account);
    return {
      arn: id,
      vpcId,
      dnsName: `${name}-${token()}.elb.${account.region}.amazonaws.com`.toLowerCase(),
      lab: { address: nextAddress(cidrBlock), publicAddress },
    };
  },
  device(balancer, account) {
    const { id, dnsName, subnets, securityGroups, lab } = balancer;
    const firewall = securityGroups?.length ? firewallOf(securityGroups, account) : undefined;
    const listeners = account.all(Listener, { loadBalancerArn: id }).map((listener) => ({
      port: listener.port,
      checksHealth: true,
      notBefore: account.all(Registration)[0]?.endsAt,
      idleSeconds: listener.tcpIdleTimeoutSeconds ?? IDLE_SECONDS,
      targets: targetsOf(
        listener.defaultActions[0].targetGroupArn,
        zonesOf(balancer, account),
        account,
      ),
    }));
    return { dnsName, links: [linkIn(subnets[0], { ...lab, firewall }, account)], listeners };
  },
};

export const TargetGroup = {
  token: "aws:lb/targetGroup:TargetGroup",
  required: { name, vpcId: text, port, protocol: tcp },
  optional: {
    targetType: z.enum(["instance", "ip"]),
    preserveClientIp: z.enum(["true", "false"]),
    deregistrationDelay: z.int().min(0).max(3600),
    connectionTermination: flag,
    healthCheck: block(
      { protocol: tcp },
      {
        enabled: z.literal(true),
        port: z.literal("traffic-port"),
        interval: z.int().min(5).max(300),
        timeout: z.int().min(2).max(120),
        healthyThreshold: threshold,
        unhealthyThreshold: threshold,
      },
    ),
    tags,
  },
  updatable: [
    "preserveClientIp",
    "deregistrationDelay",
    "connectionTermination",
    "healthCheck",
    "tags",
  ],
  autoName: "name",
  id: arnOf("targetgroup"),
  unique: ({ name }) => [`the name ${name}`],
  verify({ vpcId, targetType, preserveClientIp = String(targetType !== "ip") }, account) {
    account.get(Vpc, vpcId);
    refuseIf(preserveClientIp === "true", "The lab's balancer cannot preserve client addresses.");
  },
  create: ({ id }) => ({ arn: id }),
};

export const Listener = {
  token: "aws:lb/listener:Listener",
  required: {
    loadBalancerArn: text,
    port,
    protocol: tcp,
    defaultActions: z.array(block({ type: z.literal("forward"), targetGroupArn: text })).length(1),
  },
  optional: { tcpIdleTimeoutSeconds: z.int().min(60).max(6000), tags },
  updatable: ["port", "protocol", "defaultActions", "tcpIdleTimeoutSeconds", "tags"],
  id: arnOf("listener/net"),
  partOf: ({ loadBalancerArn }) => [[LoadBalancer, loadBalancerArn]],
  needs: ({ defaultActions }) => [[TargetGroup, defaultActions[0].targetGroupArn]],
  unique: ({ loadBalancerArn, port }) => [`port ${port} of ${loadBalancerArn}`],
  create: ({ id }) => ({ arn: id }),
};

export const TargetGroupAttachment = {
  token: "aws:lb/targetGroupAttachment:TargetGroupAttachment",
  required: { targetGroupArn: text, targetId: text },
  optional: { port },
  partOf: ({ targetGroupArn }) => [[TargetGroup, targetGroupArn]],
  verify({ targetGroupArn, targetId }, account) {
    const group = account.get(TargetGroup, targetGroupArn);
    if (group.targetType === "ip") return;
    const { vpcId } = account.get(Subnet, account.get(Instance, targetId).subnetId);
    refuseIf(vpcId !== group.vpcId, `InvalidTarget: ${targetId} is not in ${group.vpcId}`);
  },
};

const zonesOf = ({ subnets }, account) =>
  subnets.map((id) => account.get(Subnet, id).availabilityZone);

/** Targets in a zone where the balancer has no subnet get no traffic. */
function targetsOf(targetGroupArn, zones, account) {
  const group = account.get(TargetGroup, targetGroupArn);
  const key = group.targetType === "ip" ? "privateIp" : "id";
  return account.all(TargetGroupAttachment, { targetGroupArn }).flatMap(({ targetId, port }) =>
    account
      .all(Instance, { [key]: targetId })
      .filter((instance) => zones.includes(instance.availabilityZone))
      .map((instance) => ({ host: instance.privateIp, port: port ?? group.port })),
  );
}
