// The provider's functions. They give ids as numbers.
import { z } from "zod";
import { flag, matches, text, theOnly } from "../core/inputs.mjs";
import { LoadBalancer } from "./balancer.mjs";
import {
  architectureOf,
  diskOf,
  IMAGES,
  location,
  numericId,
  serverType,
  ZONE_OF,
} from "./common.mjs";
import { isInStock, PlacementGroup, Server, SshKey } from "./compute.mjs";
import { Firewall } from "./firewall.mjs";
import { Network } from "./network.mjs";

const tokenOf = (name) => `hcloud:index/${name}:${name}`;
const everyOf = (type, account) =>
  account.all(type).map(({ id }) => ({ labels: {}, ...account.read(id), id: Number(id) }));

const lookupOf = (type, name) => ({
  token: tokenOf(name),
  optional: { id: numericId, name: text },
  find: (wanted, account) =>
    theOnly(
      everyOf(type, account).filter((one) => matches(one, wanted)),
      name.slice(3),
    ),
});

const listOf = (type, key) => ({
  token: tokenOf(`get${key[0].toUpperCase()}${key.slice(1)}`),
  find: (_, account) => ({ [key]: everyOf(type, account) }),
});

export const lookups = [
  lookupOf(Network, "getNetwork"),
  lookupOf(Firewall, "getFirewall"),
  lookupOf(SshKey, "getSshKey"),
  listOf(SshKey, "sshKeys"),
  listOf(Server, "servers"),
  listOf(Firewall, "firewalls"),
  listOf(Network, "networks"),
  listOf(PlacementGroup, "placementGroups"),
  listOf(LoadBalancer, "loadBalancers"),
  {
    token: tokenOf("getImage"),
    optional: {
      id: numericId,
      name: text,
      withArchitecture: z.enum(["x86", "arm"]),
      mostRecent: flag,
    },
    find: ({ id, name, withArchitecture: architecture = "x86" }) =>
      theOnly(
        IMAGES.filter((image) => matches(image, id ? { id } : { name, architecture })),
        "image",
      ),
  },
  {
    token: tokenOf("getServerType"),
    required: { name: serverType },
    find: ({ name }, account) => ({
      architecture: architectureOf(name),
      disk: diskOf(name),
      // As for the cx23 and its successors. Memory is in GB.
      cores: diskOf(name) / 20,
      memory: diskOf(name) / 10,
      locations: Object.keys(ZONE_OF).map((it) => ({
        name: it,
        available: isInStock(name, it, account),
      })),
    }),
  },
  {
    token: tokenOf("getLocation"),
    required: { name: location },
    find: ({ name }) => ({ networkZone: ZONE_OF[name] }),
  },
];
