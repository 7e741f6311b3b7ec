// Load balancers, which no firewall can protect.
import { z } from "zod";
import { nextPublicAddress } from "../core/addresses.mjs";
import { block, flag, port, refuseIf, text } from "../core/inputs.mjs";
import { labels, location, named, networkZone, numericId, publicLink, ZONE_OF } from "./common.mjs";
import { publicAddressOf, Server } from "./compute.mjs";
import { attachmentOf, privateLinks, ServerNetwork } from "./network.mjs";

const tcp = z.literal("tcp");

export const LoadBalancer = {
  token: "hcloud:index/loadBalancer:LoadBalancer",
  required: { name: text.max(128), loadBalancerType: z.enum(["lb11", "lb21", "lb31"]) },
  optional: {
    location,
    networkZone,
    labels,
    algorithm: block({ type: z.enum(["round_robin", "least_connections"]) }),
  },
  updatable: ["name", "loadBalancerType", "labels", "algorithm"],
  ...named,
  create({ location, networkZone }, account) {
    refuseIf(!location === !networkZone, "invalid_input: give a location or a network zone");
    location ??= Object.keys(ZONE_OF).find((name) => ZONE_OF[name] === networkZone);
    return { location, networkZone: ZONE_OF[location], ipv4: nextPublicAddress(account) };
  },
  device({ id, ipv4 }, account) {
    const own = { loadBalancerId: id };
    const attachments = account.all(LoadBalancerNetwork, own);
    const isPublic = attachments.every((attachment) => attachment.enablePublicInterface ?? true);
    const hosts = account
      .all(LoadBalancerTarget, own)
      .flatMap((target) => addressOf(target, account) ?? []);
    return {
      links: [publicLink(ipv4, isPublic ? undefined : []), ...privateLinks(attachments, account)],
      listeners: account.all(LoadBalancerService, own).map(({ listenPort, destinationPort }) => ({
        port: listenPort,
        checksHealth: true,
        targets: hosts.map((host) => ({ host, port: destinationPort })),
      })),
    };
  },
};

const balancerAttachment = attachmentOf("loadBalancerId", () => LoadBalancer);

export const LoadBalancerNetwork = {
  token: "hcloud:index/loadBalancerNetwork:LoadBalancerNetwork",
  ...balancerAttachment,
  optional: { ...balancerAttachment.optional, enablePublicInterface: flag },
  updatable: ["enablePublicInterface"],
};

export const LoadBalancerService = {
  token: "hcloud:index/loadBalancerService:LoadBalancerService",
  required: { loadBalancerId: text, protocol: tcp, listenPort: port, destinationPort: port },
  optional: {
    proxyprotocol: z.literal(false),
    healthCheck: block({
      protocol: tcp,
      port,
      interval: z.int().min(3),
      timeout: z.int(),
      retries: z.int(),
    }),
  },
  updatable: ["destinationPort", "healthCheck"],
  id: ({ loadBalancerId, listenPort }) => `${loadBalancerId}__${listenPort}`,
  partOf: ({ loadBalancerId }) => [[LoadBalancer, loadBalancerId]],
  unique: ({ loadBalancerId, listenPort }) => [`port ${listenPort} of ${loadBalancerId}`],
};

export const LoadBalancerTarget = {
  token: "hcloud:index/loadBalancerTarget:LoadBalancerTarget",
  required: { loadBalancerId: numericId, type: z.literal("server"), serverId: numericId },
  optional: { usePrivateIp: flag },
  updatable: ["usePrivateIp"],
  partOf: ({ loadBalancerId, serverId }) => [
    [LoadBalancer, loadBalancerId],
    [Server, serverId],
  ],
  unique: ({ loadBalancerId, serverId }) => [`server ${serverId} in ${loadBalancerId}`],
  verify(target, account) {
    refuseIf(
      !addressOf(target, account),
      "The server and the load balancer are not attached to one network.",
    );
  },
};

function addressOf({ loadBalancerId, serverId, usePrivateIp }, account) {
  if (!usePrivateIp) return publicAddressOf(account.get(Server, serverId), account);
  const networkId = account.all(LoadBalancerNetwork, { loadBalancerId })[0]?.networkId;
  return account.all(ServerNetwork, { serverId, networkId })[0]?.ip;
}
