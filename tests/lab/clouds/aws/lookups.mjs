// The provider's functions, most of which take EC2's filters.
import { z } from "zod";
import { block, flag, matches, refuseIf, text, texts, theOnly } from "../core/inputs.mjs";
import { LoadBalancer, TargetGroup } from "./balancer.mjs";
import { ACCOUNT_ID, architectureOf, partitionOf, tags, zonesOf } from "./common.mjs";
import { Ami, Eip, Instance, KeyPair, Shortage } from "./compute.mjs";
import { InternetGateway, Subnet, Vpc } from "./network.mjs";
import { RULES_PER_GROUP, SecurityGroup } from "./security.mjs";

const filters = z.array(block({ name: text, values: texts }));

const FILTER_KEYS = {
  architecture: "architecture",
  "availability-zone": "availabilityZone",
  "default-for-az": "defaultForAz",
  "group-name": "name",
  "image-id": "id",
  "image-type": "imageType",
  "instance-type": "instanceType",
  "is-default": "default",
  location: "location",
  "map-public-ip-on-launch": "mapPublicIpOnLaunch",
  name: "name",
  "opt-in-status": "optInStatus",
  "root-device-type": "rootDeviceType",
  state: "state",
  "subnet-id": "id",
  "virtualization-type": "virtualizationType",
  "vpc-id": "vpcId",
  "zone-type": "zoneType",
};

function passes(resource, { name, values }) {
  const isTag = name.startsWith("tag:");
  const value = isTag ? resource.tags?.[name.slice(4)] : resource[FILTER_KEYS[name]];
  refuseIf(
    !isTag && value === undefined,
    `The filter ${name} is invalid, or not implemented by the lab.`,
  );
  return value !== undefined && values.some((pattern) => wildcard(pattern).test(value));
}

function wildcard(pattern) {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`);
}

function select(resources, { filters = [], tags = {}, ...values }) {
  return resources.filter(
    (resource) =>
      matches(resource, values) &&
      matches(resource.tags ?? {}, tags) &&
      filters.every((filter) => passes(resource, filter)),
  );
}

const search = (type, args, account) =>
  select(
    account.all(type).map(({ id }) => ({ state: "available", ...account.read(id) })),
    args,
  );

const lookupOf = (type, name, optional) => ({
  token: `aws:ec2/${name}:${name}`,
  optional: { filters, tags, id: text, ...optional },
  find: (args, account) => theOnly(search(type, args, account), `matching ${name.slice(3)}`),
});

/** EC2 promises no order. */
const idsOf = (resources) => resources.map(({ id }) => id).reverse();

const listOf = (type, name, key = "ids") => ({
  token: `aws:ec2/${name}:${name}`,
  optional: { filters, tags },
  find: (args, account) => ({ [key]: idsOf(search(type, args, account)) }),
});

const namedOf = (type, name) => ({
  token: `aws:lb/${name}:${name}`,
  required: { name: text },
  find: (args, account) => theOnly(search(type, args, account), `matching ${name.slice(3)}`),
});

/** A few real ones. Memory is in MiB. */
const SIZES = {
  "t3.medium": { defaultVcpus: 2, memorySize: 4096 },
  "t3.large": { defaultVcpus: 2, memorySize: 8192 },
};

export const lookups = [
  lookupOf(Vpc, "getVpc", { default: flag, cidrBlock: text, state: text }),
  lookupOf(Subnet, "getSubnet", { vpcId: text, availabilityZone: text, defaultForAz: flag }),
  lookupOf(SecurityGroup, "getSecurityGroup", { vpcId: text, name: text }),
  lookupOf(KeyPair, "getKeyPair", { keyName: text }),
  lookupOf(InternetGateway, "getInternetGateway"),
  listOf(Vpc, "getVpcs"),
  listOf(Subnet, "getSubnets"),
  listOf(SecurityGroup, "getSecurityGroups"),
  listOf(Eip, "getEips", "allocationIds"),
  namedOf(LoadBalancer, "getLoadBalancer"),
  namedOf(TargetGroup, "getTargetGroup"),
  {
    token: "aws:ec2/getInstances:getInstances",
    optional: { filters, instanceStateNames: texts },
    find: ({ filters, instanceStateNames = ["running"] }, account) => ({
      ids: idsOf(
        search(Instance, { filters }, account).filter(({ instanceState }) =>
          instanceStateNames.includes(instanceState),
        ),
      ),
    }),
  },
  {
    token: "aws:ec2/getAmi:getAmi",
    optional: {
      filters,
      owners: texts,
      mostRecent: flag,
      nameRegex: text,
      includeDeprecated: flag,
    },
    find({ filters = [], owners, mostRecent, nameRegex = "" }, account) {
      const isPinned = owners || filters.some(({ name }) => name === "image-id");
      refuseIf(mostRecent && !isPinned, "Most Recent Image Not Filtered");
      const isOwned = ({ ownerId, imageOwnerAlias }) =>
        [ownerId, imageOwnerAlias, ownerId === ACCOUNT_ID && "self"].some((name) =>
          owners.includes(name),
        );
      const images = search(Ami, { filters }, account)
        .filter((image) => (!owners || isOwned(image)) && new RegExp(nameRegex).test(image.name))
        .sort((one, other) => other.creationDate.localeCompare(one.creationDate));
      return { ...theOnly(mostRecent ? images.slice(0, 1) : images, "image"), user: undefined };
    },
  },
  {
    token: "aws:ec2/getInstanceType:getInstanceType",
    required: { instanceType: text },
    find: ({ instanceType }) => ({
      id: instanceType,
      supportedArchitectures: [architectureOf(instanceType)],
      ...SIZES[instanceType],
    }),
  },
  {
    token: "aws:ec2/getInstanceTypeOfferings:getInstanceTypeOfferings",
    required: { filters, locationType: z.literal("availability-zone") },
    find({ filters }, account) {
      const types = filters.find(({ name }) => name === "instance-type")?.values ?? [];
      const all = types.flatMap((instanceType) =>
        zonesOf(account).map((location) => ({ instanceType, location })),
      );
      const offers = select(all, { filters }).filter(
        (it) => account.all(Shortage, it).length === 0,
      );
      return {
        instanceTypes: offers.map((offer) => offer.instanceType),
        locations: offers.map((offer) => offer.location),
      };
    },
  },
  {
    token: "aws:index/getAvailabilityZones:getAvailabilityZones",
    optional: { filters, state: text },
    find(args, account) {
      const usual = {
        state: "available",
        optInStatus: "opt-in-not-required",
        zoneType: "availability-zone",
      };
      const zones = zonesOf(account).map((name) => ({ name, ...usual }));
      return { names: select(zones, args).map(({ name }) => name) };
    },
  },
  {
    token: "aws:servicequotas/getServiceQuota:getServiceQuota",
    required: { serviceCode: z.literal("vpc"), quotaCode: z.literal("L-0EA8095F") },
    find: () => ({ value: RULES_PER_GROUP }),
  },
  {
    token: "aws:index/getPartition:getPartition",
    find: (_, account) => ({ partition: partitionOf(account), dnsSuffix: "amazonaws.com" }),
  },
];
