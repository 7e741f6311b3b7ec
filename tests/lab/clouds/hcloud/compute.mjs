// Servers, with their keys, primary addresses and placement groups.
import { z } from "zod";
import { nextPublicAddress } from "../core/addresses.mjs";
import { block, flag, publicKey, refuseIf, text, texts, theOnly } from "../core/inputs.mjs";
import {
  architectureOf,
  diskOf,
  IMAGES,
  labels,
  location,
  named,
  numericId,
  publicLink,
  serverType,
} from "./common.mjs";
import { Firewall, firewallOf } from "./firewall.mjs";
import { privateLinks, ServerNetwork } from "./network.mjs";

const SERVERS_PER_GROUP = 10;

export const SshKey = {
  token: "hcloud:index/sshKey:SshKey",
  required: { name: text, publicKey },
  optional: { labels },
  updatable: ["name", "labels"],
  autoName: "name",
  unique: ({ name, publicKey }) => [`the name ${name}`, `the key ${publicKey.split(/\s/)[1]}`],
};

export const PlacementGroup = {
  token: "hcloud:index/placementGroup:PlacementGroup",
  required: { name: text, type: z.literal("spread") },
  optional: { labels },
  updatable: ["name", "labels"],
  ...named,
};

export const PrimaryIp = {
  token: "hcloud:index/primaryIp:PrimaryIp",
  required: { name: text, type: z.literal("ipv4"), location },
  optional: { assigneeType: z.literal("server"), autoDelete: z.literal(false), labels },
  updatable: ["name", "labels"],
  ...named,
  create: (_, account) => ({ ipAddress: nextPublicAddress(account) }),
};

/** A type that is sold out in a location. */
export const Shortage = { token: "hcloud:lab:Shortage", required: { serverType, location } };

export const isInStock = (serverType, location, account) =>
  account.all(Shortage, { serverType, location }).length === 0;

export const Server = {
  token: "hcloud:index/server:Server",
  required: { name: z.hostname().max(63), serverType, image: text },
  optional: {
    location,
    firewallIds: z.array(numericId).max(5),
    keepDisk: flag,
    labels,
    networks: z.array(
      block({}, { networkId: numericId, subnetId: text, aliasIps: texts.length(0) }),
    ),
    placementGroupId: numericId,
    publicNets: z
      .array(block({}, { ipv4: numericId, ipv4Enabled: z.literal(true), ipv6Enabled: flag }))
      .max(1),
    shutdownBeforeDeletion: flag,
    sshKeys: texts,
    userData: text.max(32 * 1024),
  },
  updatable: [
    ...["name", "serverType", "firewallIds", "keepDisk", "labels", "networks"],
    ...["placementGroupId", "publicNets", "shutdownBeforeDeletion"],
  ],
  restartsOn: ["serverType", "publicNets"],
  powerKey: "status",
  powerStates: ["running", "off"],
  autoName: "name",
  needs: (server) => [
    [Firewall, server.firewallIds],
    [PlacementGroup, server.placementGroupId],
    [PrimaryIp, primaryIpOf(server)],
  ],
  unique: (server) => [
    `the name ${server.name}`,
    ...(primaryIpOf(server) ? [`the primary IP ${primaryIpOf(server)}`] : []),
  ],
  verify(server, account) {
    const { id, placementGroupId, serverType, lab } = server;
    const primary = primaryIpOf(server) && account.get(PrimaryIp, primaryIpOf(server));
    const fellows = account.all(Server, { placementGroupId }).filter((other) => other.id !== id);
    refuseIf(primary && primary.location !== server.location, "primary_ip_datacenter_mismatch");
    refuseIf(
      placementGroupId && fellows.length >= SERVERS_PER_GROUP,
      "placement_error: the group is full",
    );
    refuseIf(
      lab && lab.architecture !== architectureOf(serverType),
      "invalid_server_type: another architecture",
    );
  },
  updating(server, { serverType }, account) {
    if (serverType === server.serverType) return;
    // The provider cuts the power first, and does not restore it after an error.
    server.status = "off";
    refuseIf(!isInStock(serverType, server.location, account), "resource_unavailable");
    refuseIf(
      diskOf(serverType) < server.primaryDiskSize,
      "invalid_server_type: its disk is too small",
    );
    server.status = "running";
  },
  create({ image, serverType, sshKeys = [], location = "nbg1" }, account) {
    refuseIf(!isInStock(serverType, location, account), "resource_unavailable");
    const architecture = architectureOf(serverType);
    const isCalled =
      (wanted) =>
      ({ id, name }) =>
        [String(id), name].includes(wanted);
    refuseIf(
      !IMAGES.some((one) => isCalled(image)(one) && one.architecture === architecture),
      `image ${image} for architecture ${architecture} not found`,
    );
    const keys = sshKeys.map(
      (key) => theOnly(account.all(SshKey).filter(isCalled(key)), `SSH key ${key}`).publicKey,
    );
    return {
      location,
      status: "running",
      primaryDiskSize: diskOf(serverType),
      lab: { architecture, keys, ownAddress: nextPublicAddress(account) },
    };
  },
  created: attachInline,
  updated(server, account, changed) {
    if (!changed.includes("networks")) return;
    for (const { id } of attachmentsOf(server, account)) account.drop(id);
    attachInline(server, account);
  },
  outputs: (server, account) => ({
    ipv4Address: publicAddressOf(server, account),
    networks:
      server.networks &&
      attachmentsOf(server, account).map(({ networkId, subnetId, ip }) => ({
        networkId,
        subnetId,
        ip,
      })),
  }),
  device: (server, account) => ({
    links: [
      publicLink(publicAddressOf(server, account), firewallOf(server.firewallIds ?? [], account)),
      ...privateLinks(attachmentsOf(server, account), account),
    ],
    guest: {
      hostname: server.name,
      user: "root",
      keys: server.lab.keys,
      userData: server.userData,
    },
  }),
};

const primaryIpOf = (server) => server.publicNets?.[0]?.ipv4;

export const publicAddressOf = (server, account) =>
  primaryIpOf(server)
    ? account.get(PrimaryIp, primaryIpOf(server)).ipAddress
    : server.lab.ownAddress;

const attachmentsOf = ({ id }, account) => account.all(ServerNetwork, { serverId: id });

function attachInline({ id, networks = [] }, account) {
  for (const network of networks) account.add(ServerNetwork, { ...network, serverId: Number(id) });
}
