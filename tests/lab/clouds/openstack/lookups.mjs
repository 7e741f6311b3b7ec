// The provider's functions.
import { z } from "zod";
import { flag, matches, text, theOnly } from "../core/inputs.mjs";
import { Flavor, Image, Instance, Keypair } from "./compute.mjs";
import { FloatingIp, Network, Port, Router, Subnet } from "./network.mjs";
import { SecGroup } from "./security.mjs";

const search = (type, wanted, account) =>
  account
    .all(type)
    .map(({ id }) => account.read(id))
    .filter((resource) => matches(resource, wanted));

/** `idKey` is the argument by which this lookup takes an id. */
const lookupOf = (type, module, name, idKey, optional) => ({
  token: `openstack:${module}/${name}:${name}`,
  optional: { ...(idKey && { [idKey]: text }), ...optional },
  find: ({ [idKey]: id, ...wanted }, account) =>
    theOnly(search(type, { id, ...wanted }, account), name.slice(3)),
});

/** An instance takes its port only once it has a hypervisor, which one that has failed never gets. */
const SCHEDULING_MS = 30_000;
const isScheduled = ({ powerState, lab }) =>
  powerState !== "error" && Date.now() > lab.acceptedAt + SCHEDULING_MS;

export const lookups = [
  lookupOf(Flavor, "compute", "getFlavor", "flavorId", { name: text }),
  {
    token: "openstack:compute/getKeypair:getKeypair",
    required: { name: text },
    find: ({ name }, account, userId) =>
      theOnly(search(Keypair, { name, userId }, account), "Keypair"),
  },
  lookupOf(Network, "networking", "getNetwork", "networkId", { name: text, external: flag }),
  lookupOf(Subnet, "networking", "getSubnet", "subnetId", {
    name: text,
    networkId: text,
    ipVersion: z.int(),
  }),
  lookupOf(SecGroup, "networking", "getSecGroup", "secgroupId", { name: text }),
  lookupOf(FloatingIp, "networking", "getFloatingIp", undefined, {
    address: text,
    description: text,
  }),
  lookupOf(Router, "networking", "getRouter", "routerId", { name: text }),
  {
    token: "openstack:compute/getInstanceV2:getInstanceV2",
    required: { id: text },
    find: ({ id }, account) => account.read(account.get(Instance, id).id),
  },
  {
    token: "openstack:networking/getPort:getPort",
    required: { portId: text },
    find: ({ portId }, account) => ({
      ...theOnly(search(Port, { id: portId }, account), "Port"),
      deviceId:
        account.all(Instance).find((it) => it.networks[0].port === portId && isScheduled(it))?.id ??
        "",
    }),
  },
  {
    token: "openstack:networking/getPortIds:getPortIds",
    optional: { name: text, networkId: text },
    find: (wanted, account) => ({ ids: search(Port, wanted, account).map(({ id }) => id) }),
  },
  {
    token: "openstack:networking/getSubnetIdsV2:getSubnetIdsV2",
    optional: { networkId: text, ipVersion: z.int() },
    find: (wanted, account) => ({ ids: search(Subnet, wanted, account).map(({ id }) => id) }),
  },
  {
    token: "openstack:images/getImage:getImage",
    optional: { name: text, nameRegex: text, visibility: text, mostRecent: flag },
    find({ nameRegex = "", mostRecent, ...wanted }, account) {
      const images = search(Image, wanted, account).filter(({ name }) => name.match(nameRegex));
      return { ...theOnly(mostRecent ? images.slice(-1) : images, "image"), user: undefined };
    },
  },
];
