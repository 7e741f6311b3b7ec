// Nova's instances, with their flavours, images, keys and groups.
import { z } from "zod";
import { block, flag, publicKey, refuseIf, text, theOnly } from "../core/inputs.mjs";
import { linkOf, Port } from "./network.mjs";
import { firewallOf } from "./security.mjs";

/** Unlike the provider's resource, it says who can log in. */
export const Image = {
  token: "openstack:lab:Image",
  required: { name: text, user: text },
  create: () => ({ createdAt: new Date().toISOString(), visibility: "public" }),
};

export const Flavor = {
  token: "openstack:compute/flavor:Flavor",
  required: { name: text, vcpus: z.int(), ram: z.int(), disk: z.int() },
  unique: ({ name }) => [`the name ${name}`],
};

/** It is its user's, and not the project's. */
export const Keypair = {
  token: "openstack:compute/keypair:Keypair",
  required: { name: text.regex(/^[\w @.-]{1,255}$/), publicKey },
  autoName: "name",
  id: ({ name }) => name,
  create: (_, __, user) => ({ userId: user }),
  unique: ({ name }) => [`the name ${name}`],
};

export const ServerGroup = {
  token: "openstack:compute/serverGroup:ServerGroup",
  required: {
    name: text,
    policies: z
      .array(z.enum(["affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity"]))
      .length(1),
  },
  autoName: "name",
};

const bootVolume = block(
  {
    sourceType: z.literal("image"),
    destinationType: z.literal("volume"),
    uuid: text,
    volumeSize: z.int().min(1),
  },
  { bootIndex: z.literal(0), deleteOnTermination: flag, volumeType: text },
);

export const Instance = {
  token: "openstack:compute/instance:Instance",
  required: { name: text.max(255), networks: z.array(block({ port: text })).length(1) },
  optional: {
    availabilityZone: text,
    blockDevices: z.array(bootVolume).max(1),
    configDrive: flag,
    flavorId: text,
    flavorName: text,
    imageId: text,
    imageName: text,
    keyPair: text,
    metadata: z.record(text.regex(/^[\w :.-]{1,255}$/), text.max(255)),
    schedulerHints: z.array(block({ group: text })),
    stopBeforeDestroy: flag,
    tags: z.array(text.regex(/^[^/,]{1,60}$/)).max(50),
    userData: text.max(49_000),
  },
  updatable: [
    "name",
    "flavorId",
    "flavorName",
    "imageId",
    "imageName",
    "metadata",
    "stopBeforeDestroy",
    "tags",
  ],
  readBack: ["flavorId"],
  // The provider reads a deleted flavour as none, and makes a machine without one anew.
  replacesOn: { flavorId: (olds) => olds.flavorId === "" },
  restartsOn: ["flavorId", "flavorName"],
  rebuildsOn: ["imageId", "imageName"],
  autoName: "name",
  needs: ({ networks }) => [[Port, networks[0].port]],
  unique: ({ networks }) => [`the port ${networks[0].port}`],
  updating(instance, { flavorId, flavorName }, account) {
    if (flavorId !== instance.flavorId || flavorName !== instance.flavorName)
      byIdOrName(Flavor, flavorId, flavorName, account);
  },
  defaults: { powerState: "active" },
  powerKey: "powerState",
  powerStates: ["active", "shutoff"],
  failing: (instance) => void (instance.powerState = "error"),
  create(instance, account, userId) {
    const { keyPair: name, schedulerHints = [], blockDevices: [volume] = [] } = instance;
    byIdOrName(Flavor, instance.flavorId, instance.flavorName, account);
    for (const { group } of schedulerHints) account.get(ServerGroup, group);
    refuseIf(
      volume && !volume.deleteOnTermination,
      "The lab cannot keep a volume after its instance.",
    );
    const keys = name
      ? [theOnly(account.all(Keypair, { name, userId }), `key pair ${name}`).publicKey]
      : [];
    return {
      powerState: "active",
      availabilityZone: instance.availabilityZone ?? "nova",
      lab: { keys, user: imageOf(instance, account).user, acceptedAt: Date.now() },
    };
  },
  updated(instance, account, changed) {
    if (changed.some((key) => Instance.rebuildsOn.includes(key))) {
      instance.lab.user = imageOf(instance, account).user;
    }
  },
  outputs({ networks: [{ port }], flavorId }, account) {
    const { allFixedIps, networkId } = account.get(Port, port);
    return {
      flavorId: account.has(flavorId) ? flavorId : "",
      accessIpV4: allFixedIps[0],
      networks: [{ port, uuid: networkId, fixedIpV4: allFixedIps[0] }],
    };
  },
  device: ({ name, networks: [{ port }], userData, lab }, account) => ({
    links: [linkOf(port, firewallOf(port, account), account)],
    guest: {
      ...lab,
      hostname: name
        .toLowerCase()
        .replace(/[^a-z0-9]+/g, "-")
        .slice(0, 63),
      userData,
    },
  }),
};

const imageOf = ({ blockDevices, imageId, imageName }, account) =>
  byIdOrName(Image, blockDevices?.[0]?.uuid ?? imageId, imageName, account);

const byIdOrName = (type, id, name, account) =>
  id ? account.get(type, id) : theOnly(account.all(type, { name }), `${type.token} named ${name}`);
