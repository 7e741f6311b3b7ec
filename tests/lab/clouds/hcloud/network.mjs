// Private networks, and what attaches servers and balancers to them.
import { z } from "zod";
import { isWithin, nextAddress, overlap } from "../core/addresses.mjs";
import { refuseIf, text, texts } from "../core/inputs.mjs";
import { labels, named, networkZone, numericId, ZONE_OF } from "./common.mjs";
import { Server } from "./compute.mjs";

const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
const LATE_INTERFACE_MS = 10_000;

export const Network = {
  token: "hcloud:index/network:Network",
  required: { name: text, ipRange: z.cidrv4() },
  optional: { labels },
  updatable: ["name", "labels"],
  ...named,
  verify({ ipRange }) {
    refuseIf(
      !PRIVATE_RANGES.some((range) => isWithin(ipRange, range)),
      `${ipRange} is not private`,
    );
  },
};

export const NetworkSubnet = {
  token: "hcloud:index/networkSubnet:NetworkSubnet",
  required: {
    networkId: numericId,
    ipRange: z.cidrv4(),
    networkZone,
    type: z.enum(["cloud", "server"]),
  },
  id: ({ networkId, ipRange }) => `${networkId}-${ipRange}`,
  partOf: ({ networkId }) => [[Network, networkId]],
  verify({ networkId, ipRange, networkZone }, account) {
    refuseIf(
      !isWithin(ipRange, account.get(Network, networkId).ipRange),
      `${ipRange} is not in the network`,
    );
    for (const other of account.all(NetworkSubnet, { networkId })) {
      refuseIf(overlap(other.ipRange, ipRange), `${ipRange} overlaps ${other.ipRange}`);
      refuseIf(other.networkZone !== networkZone, "A network spans one network zone.");
    }
  },
};

/** The type that attaches an `owner`, named by `ownerKey`, to a network. */
export const attachmentOf = (ownerKey, owner) => ({
  required: { [ownerKey]: numericId },
  optional: { networkId: numericId, subnetId: text },
  id: ({ networkId, subnetId, [ownerKey]: ownerId }) =>
    `${ownerId}-${networkId ?? subnetId.split("-")[0]}`,
  partOf: (attachment) => [[owner(), attachment[ownerKey]]],
  needs: ({ subnetId }) => [[NetworkSubnet, subnetId]],
  create(attachment, account) {
    const { networkId, subnetId, [ownerKey]: ownerId } = attachment;
    const subnet = subnetId
      ? account.get(NetworkSubnet, subnetId)
      : account.all(NetworkSubnet, { networkId }).at(-1);
    refuseIf(!subnet, `no_subnet_available: network ${networkId}`);
    refuseIf(
      subnet.networkZone !== ZONE_OF[account.get(owner(), ownerId).location],
      `no_subnet_available: ${subnet.id} is in another network zone`,
    );
    refuseIf(
      account.all(this, { [ownerKey]: ownerId, networkId: subnet.networkId }).length,
      "already_attached",
    );
    return { networkId: subnet.networkId, subnetId: subnet.id, ip: nextAddress(subnet.ipRange) };
  },
});

const serverAttachment = attachmentOf("serverId", () => Server);

export const ServerNetwork = {
  token: "hcloud:index/serverNetwork:ServerNetwork",
  ...serverAttachment,
  optional: { ...serverAttachment.optional, aliasIps: texts.length(0) },
  // A server's private interface can appear after it has booted. Here it always does.
  created(attachment, account) {
    attachment.lab = { isLate: true };
    setTimeout(() => {
      attachment.lab.isLate = false;
      account.converge().catch(() => {});
    }, LATE_INTERFACE_MS);
  },
};

/** No firewall applies to these. */
export const privateLinks = (attachments, account) =>
  attachments
    .filter(({ lab }) => !lab?.isLate)
    .map(({ networkId, ip }) => ({
      network: `hcloud ${networkId}`,
      address: ip,
      route: account.get(Network, networkId).ipRange,
    }));
