// Octavia, with its amphora driver.
import { z } from "zod";
import { cidr, port, refuseIf, text } from "../core/inputs.mjs";
import { LABELLING, labelling } from "./common.mjs";
import { linkOf, Port, Subnet } from "./network.mjs";

const IDLE_MS = 50_000;
const tcp = z.literal("TCP");
const { name } = labelling;

export const LoadBalancer = {
  token: "openstack:loadbalancer/loadBalancer:LoadBalancer",
  optional: {
    ...labelling,
    vipSubnetId: text,
    vipNetworkId: text,
    loadbalancerProvider: z.enum(["amphora", "octavia"]),
  },
  updatable: LABELLING,
  autoName: "name",
  create({ id, vipSubnetId: subnetId, vipNetworkId }, account) {
    const vip = account.add(Port, {
      name: `octavia-lb-${id}`,
      networkId: vipNetworkId ?? account.get(Subnet, subnetId).networkId,
      ...(subnetId && { fixedIps: [{ subnetId }] }),
      securityGroupIds: [],
    });
    return { vipPortId: vip.id, vipAddress: vip.allFixedIps[0], vipSubnetId: vip.lab.subnetId };
  },
  failing: (balancer) => void (balancer.provisioningStatus = "ERROR"),
  forgetsFailed: true,
  deleting: ({ vipPortId }, account) => account.drop(vipPortId),
  device({ id, vipPortId }, account) {
    const listeners = account.all(Listener, { loadbalancerId: id });
    const admitting = listeners.map(({ protocolPort, allowedCidrs }) => ({
      direction: "in",
      protocol: "tcp",
      from: protocolPort,
      to: protocolPort,
      peers: allowedCidrs?.length ? allowedCidrs : ["0.0.0.0/0"],
    }));
    return {
      links: [
        linkOf(vipPortId, [...admitting, { direction: "out", peers: ["0.0.0.0/0"] }], account),
      ],
      listeners: listeners.map((listener) => forwardingOf(listener, account)),
    };
  },
};

export const Listener = {
  token: "openstack:loadbalancer/listener:Listener",
  required: { loadbalancerId: text, protocol: tcp, protocolPort: port },
  optional: {
    ...labelling,
    allowedCidrs: z.array(cidr),
    timeoutClientData: z.int(),
    timeoutMemberData: z.int(),
  },
  updatable: [...LABELLING, "allowedCidrs", "timeoutClientData", "timeoutMemberData"],
  autoName: "name",
  partOf: ({ loadbalancerId }) => [[LoadBalancer, loadbalancerId]],
  unique: ({ loadbalancerId, protocolPort }) => [`port ${protocolPort} of ${loadbalancerId}`],
  verify({ allowedCidrs = [] }) {
    const other = allowedCidrs.find((range) => range.includes(":"));
    refuseIf(other, `CIDR ${other} IP version incompatible with all VIPs`);
  },
};

export const Pool = {
  token: "openstack:loadbalancer/pool:Pool",
  required: {
    listenerId: text,
    protocol: tcp,
    lbMethod: z.enum(["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP"]),
  },
  optional: { name, description: labelling.description },
  updatable: ["name", "description", "lbMethod"],
  autoName: "name",
  partOf: ({ listenerId }) => [[Listener, listenerId]],
  unique: ({ listenerId }) => [`the listener ${listenerId}`],
};

export const Member = {
  token: "openstack:loadbalancer/member:Member",
  required: { poolId: text, address: z.ipv4(), protocolPort: port },
  optional: { name, subnetId: text },
  updatable: ["name"],
  autoName: "name",
  partOf: ({ poolId }) => [[Pool, poolId]],
  needs: ({ subnetId }) => [[Subnet, subnetId]],
  unique: ({ poolId, address, protocolPort }) => [`${address}:${protocolPort} in ${poolId}`],
};

export const Monitor = {
  token: "openstack:loadbalancer/monitor:Monitor",
  required: {
    poolId: text,
    type: tcp,
    delay: z.int(),
    timeout: z.int(),
    maxRetries: z.int().min(1).max(10),
  },
  optional: { name, maxRetriesDown: z.int().min(1).max(10) },
  updatable: ["name", "delay", "timeout", "maxRetries", "maxRetriesDown"],
  autoName: "name",
  partOf: ({ poolId }) => [[Pool, poolId]],
  unique: ({ poolId }) => [`the pool ${poolId}`],
};

function forwardingOf(listener, account) {
  const { id, protocolPort, timeoutClientData = IDLE_MS, timeoutMemberData = IDLE_MS } = listener;
  const poolId = account.all(Pool, { listenerId: id })[0]?.id;
  return {
    port: protocolPort,
    checksHealth: account.all(Monitor, { poolId }).length > 0,
    idleSeconds: Math.min(timeoutClientData, timeoutMemberData) / 1000,
    targets: account
      .all(Member, { poolId })
      .map((member) => ({ host: member.address, port: member.protocolPort })),
  };
}
