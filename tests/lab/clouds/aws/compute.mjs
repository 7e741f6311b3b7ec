// Instances, with their images, keys and Elastic IPs.
import { z } from "zod";
import { nextAddress, nextPublicAddress } from "../core/addresses.mjs";
import {
  block,
  changedKeys,
  flag,
  publicKey,
  refuseIf,
  text,
  texts,
  theOnly,
} from "../core/inputs.mjs";
import { architectureOf, idOf, tags } from "./common.mjs";
import { linkIn, requireGateway, Subnet } from "./network.mjs";
import { firewallOf, requireGroupsIn, SecurityGroup } from "./security.mjs";

const ELASTIC_IPS_PER_REGION = 5;
const IMAGE_GIB = 8;

/** A published image. Unlike the provider's resource, it says who owns it and who can log in. */
export const Ami = {
  token: "aws:lab:Ami",
  required: { name: text, ownerId: text, architecture: z.enum(["x86_64", "arm64"]), user: text },
  optional: { imageOwnerAlias: text, creationDate: text },
  id: idOf("ami"),
  create: ({ id, creationDate = new Date().toISOString() }) => ({
    imageId: id,
    creationDate,
    state: "available",
    imageType: "machine",
    virtualizationType: "hvm",
    rootDeviceType: "ebs",
    rootDeviceName: "/dev/sda1",
  }),
};

export const KeyPair = {
  token: "aws:ec2/keyPair:KeyPair",
  required: { keyName: text.max(255), publicKey: publicKey.regex(/^ssh-(rsa|ed25519) /) },
  optional: { tags },
  updatable: ["tags"],
  autoName: "keyName",
  id: ({ keyName }) => keyName,
  unique: ({ keyName }) => [`the name ${keyName}`],
  create: () => ({ keyPairId: idOf("key")() }),
};

/** A type that a zone does not offer. */
export const Shortage = {
  token: "aws:lab:Shortage",
  required: { instanceType: text, location: text },
};

export const Instance = {
  token: "aws:ec2/instance:Instance",
  required: { ami: text, instanceType: text, subnetId: text, vpcSecurityGroupIds: texts.min(1) },
  optional: {
    associatePublicIpAddress: flag,
    availabilityZone: text,
    iamInstanceProfile: text,
    instanceMarketOptions: block(
      { marketType: z.literal("spot") },
      {
        spotOptions: block(
          {},
          {
            instanceInterruptionBehavior: z.enum(["hibernate", "stop", "terminate"]),
            maxPrice: text,
            spotInstanceType: z.enum(["one-time", "persistent"]),
          },
        ),
      },
    ),
    keyName: text,
    metadataOptions: block(
      {},
      {
        httpEndpoint: z.enum(["enabled", "disabled"]),
        httpTokens: z.enum(["optional", "required"]),
        httpPutResponseHopLimit: z.int().min(1).max(64),
      },
    ),
    rootBlockDevice: block(
      {},
      {
        deleteOnTermination: flag,
        encrypted: flag,
        volumeSize: z.int().min(IMAGE_GIB),
        volumeType: z.enum(["standard", "gp2", "gp3", "io1", "io2"]),
        tags,
      },
    ),
    userData: text.max(16384),
    userDataReplaceOnChange: flag,
    tags,
    volumeTags: tags,
  },
  updatable: [
    ...["instanceType", "userData", "userDataReplaceOnChange", "vpcSecurityGroupIds"],
    ...["iamInstanceProfile", "metadataOptions", "rootBlockDevice", "tags", "volumeTags"],
  ],
  replacesOn: {
    instanceType: (olds, news) =>
      architectureOf(olds.instanceType) !== architectureOf(news.instanceType),
    rootBlockDevice: (olds, news) =>
      changedKeys(olds.rootBlockDevice ?? {}, news.rootBlockDevice ?? {}).includes("encrypted"),
    userData: (_, news) => news.userDataReplaceOnChange,
  },
  restartsOn: ["instanceType", "userData"],
  lostOnRestart: ["publicIp"],
  powerKey: "instanceState",
  powerStates: ["running", "stopped"],
  id: idOf("i"),
  needs: ({ subnetId, vpcSecurityGroupIds }) => [
    [Subnet, subnetId],
    [SecurityGroup, vpcSecurityGroupIds],
  ],
  verify({ subnetId, vpcSecurityGroupIds, volumeTags, rootBlockDevice }, account) {
    requireGroupsIn(account.get(Subnet, subnetId).vpcId, vpcSecurityGroupIds, account);
    refuseIf(volumeTags && rootBlockDevice?.tags, "volumeTags conflicts with rootBlockDevice.tags");
  },
  create(instance, account) {
    const { ami, instanceType, keyName, subnetId } = instance;
    const [image, subnet] = [account.get(Ami, ami), account.get(Subnet, subnetId)];
    refuseIf(
      image.architecture !== architectureOf(instanceType),
      `InvalidParameterValue: ${instanceType} cannot run an ${image.architecture} image`,
    );
    const key = keyName && theOnly(account.all(KeyPair, { keyName }), `key pair ${keyName}`);
    const isPublic = instance.associatePublicIpAddress ?? subnet.mapPublicIpOnLaunch;
    return {
      availabilityZone: subnet.availabilityZone,
      associatePublicIpAddress: isPublic,
      instanceState: "running",
      privateIp: nextAddress(subnet.cidrBlock),
      lab: { user: image.user, keys: key ? [key.publicKey] : [] },
    };
  },
  updating(instance, { instanceType }, account) {
    if (instanceType === instance.instanceType) return;
    refuseIf(
      instance.instanceMarketOptions,
      "UnsupportedOperation: You can't stop a one-time Spot Instance",
    );
    // The provider stops it first, and does not start it after an error.
    instance.instanceState = "stopped";
    const shortages = account.all(Shortage, { instanceType, location: instance.availabilityZone });
    refuseIf(shortages.length > 0, "Unsupported: the instance type is not offered in its zone");
    instance.instanceState = "running";
  },
  created: takeNewAddress,
  restarted: takeNewAddress,
  outputs: (instance, account) => ({ publicIp: publicAddressOf(instance, account) ?? "" }),
  device(instance, account) {
    const { subnetId, privateIp: address, userData, lab } = instance;
    const publicAddress = publicAddressOf(instance, account);
    const firewall = firewallOf(instance.vpcSecurityGroupIds, account);
    return {
      links: [{ ...linkIn(subnetId, { address, publicAddress, firewall }, account), mtu: 9001 }],
      guest: {
        hostname: `ip-${address.replaceAll(".", "-")}`,
        user: lab.user,
        keys: lab.keys,
        userData,
      },
    };
  },
};

/** Deleting it leaves the instance as it is. */
export const InstanceState = {
  token: "aws:ec2transitgateway/instanceState:InstanceState",
  required: { instanceId: text, state: z.enum(["running", "stopped"]) },
  partOf: ({ instanceId }) => [[Instance, instanceId]],
  created: ({ instanceId, state }, account) => account.power(instanceId, state === "running"),
};

export const Eip = {
  token: "aws:ec2/eip:Eip",
  optional: { domain: z.literal("vpc"), tags },
  updatable: ["tags"],
  id: idOf("eipalloc"),
  create({ id }, account) {
    refuseIf(account.all(Eip).length >= ELASTIC_IPS_PER_REGION, "AddressLimitExceeded");
    return { allocationId: id, publicIp: nextPublicAddress(account) };
  },
};

export const EipAssociation = {
  token: "aws:ec2/eipAssociation:EipAssociation",
  required: { allocationId: text, instanceId: text },
  optional: { allowReassociation: flag },
  id: idOf("eipassoc"),
  partOf: ({ allocationId, instanceId }) => [
    [Eip, allocationId],
    [Instance, instanceId],
  ],
  create({ allocationId, instanceId, allowReassociation = true }, account) {
    const instance = account.get(Instance, instanceId);
    requireGateway(account.get(Subnet, instance.subnetId).vpcId, account);
    for (const earlier of account.all(EipAssociation, { allocationId })) {
      refuseIf(!allowReassociation, `Resource.AlreadyAssociated: ${allocationId}`);
      account.drop(earlier.id);
    }
    for (const earlier of account.all(EipAssociation, { instanceId })) account.drop(earlier.id);
    return {
      publicIp: account.get(Eip, allocationId).publicIp,
      privateIpAddress: instance.privateIp,
    };
  },
  deleting: ({ instanceId }, account) => takeNewAddress(account.get(Instance, instanceId), account),
};

/** An automatic address is lost at every stop, and to an Elastic IP. */
function takeNewAddress(instance, account) {
  if (instance.associatePublicIpAddress) instance.lab.automaticAddress = nextPublicAddress(account);
}

function publicAddressOf({ id, lab, instanceState }, account) {
  const automatic = instanceState === "running" ? lab.automaticAddress : undefined;
  return account.all(EipAssociation, { instanceId: id })[0]?.publicIp ?? automatic;
}
