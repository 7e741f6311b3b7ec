// VPCs, their subnets, and the way to the internet.
import { z } from "zod";
import { InUse } from "../core/account.mjs";
import { isWithin, overlap } from "../core/addresses.mjs";
import { block, flag, refuseIf, text } from "../core/inputs.mjs";
import { idOf, range, tags, zonesOf } from "./common.mjs";

const VPCS_PER_REGION = 5;
const sizedRange = range.regex(/\/(1[6-9]|2[0-8])$/, "must be a /16 to /28");

export const Vpc = {
  token: "aws:ec2/vpc:Vpc",
  required: { cidrBlock: sizedRange },
  optional: { enableDnsHostnames: flag, enableDnsSupport: flag, tags },
  updatable: ["enableDnsHostnames", "enableDnsSupport", "tags"],
  id: idOf("vpc"),
  create(vpc, account) {
    refuseIf(account.all(Vpc).length >= VPCS_PER_REGION, "VpcLimitExceeded");
    return { default: false };
  },
  created(vpc, account) {
    const table = account.add(RouteTable, { vpcId: vpc.id });
    table.lab = { isMain: true };
    vpc.mainRouteTableId = vpc.defaultRouteTableId = table.id;
  },
  outputs: ({ cidrBlock }) => ({ cidrBlockAssociations: [{ cidrBlock, state: "associated" }] }),
};

export const Subnet = {
  token: "aws:ec2/subnet:Subnet",
  required: { vpcId: text, cidrBlock: sizedRange },
  optional: { availabilityZone: text, mapPublicIpOnLaunch: flag, tags },
  updatable: ["mapPublicIpOnLaunch", "tags"],
  id: idOf("subnet"),
  needs: ({ vpcId }) => [[Vpc, vpcId]],
  create({ vpcId, cidrBlock, availabilityZone, mapPublicIpOnLaunch = false }, account) {
    const zone = availabilityZone ?? zonesOf(account)[0];
    const siblings = account.all(Subnet, { vpcId });
    refuseIf(!zonesOf(account).includes(zone), `InvalidParameterValue: no zone ${zone}`);
    refuseIf(!isWithin(cidrBlock, account.get(Vpc, vpcId).cidrBlock), "InvalidSubnet.Range");
    refuseIf(
      siblings.some((other) => overlap(other.cidrBlock, cidrBlock)),
      "InvalidSubnet.Conflict",
    );
    return { availabilityZone: zone, mapPublicIpOnLaunch, defaultForAz: false };
  },
};

export const InternetGateway = {
  token: "aws:ec2/internetGateway:InternetGateway",
  required: { vpcId: text },
  optional: { tags },
  updatable: ["vpcId", "tags"],
  id: idOf("igw"),
  needs: ({ vpcId }) => [[Vpc, vpcId]],
  unique: ({ vpcId }) => [`the network ${vpcId}`],
  deleting({ vpcId }, account) {
    const links = account.devices().flatMap((device) => device.links);
    if (links.some((link) => link.network === vpcId && link.publicAddress)) {
      throw new InUse(`DependencyViolation: ${vpcId} has some mapped public address(es).`);
    }
  },
};

export const RouteTable = {
  token: "aws:ec2/routeTable:RouteTable",
  required: { vpcId: text },
  optional: { routes: z.array(block({ cidrBlock: range, gatewayId: text })), tags },
  updatable: ["routes", "tags"],
  id: idOf("rtb"),
  needs: ({ vpcId, lab }) => (lab?.isMain ? [] : [[Vpc, vpcId]]),
  partOf: ({ vpcId }) => [[Vpc, vpcId]],
  verify({ vpcId, routes = [] }, account) {
    for (const { gatewayId } of routes) requireGatewayOf(vpcId, gatewayId, account);
  },
};

export const Route = {
  token: "aws:ec2/route:Route",
  required: { routeTableId: text, destinationCidrBlock: range, gatewayId: text },
  updatable: ["gatewayId"],
  id: idOf("r"),
  partOf: ({ routeTableId }) => [[RouteTable, routeTableId]],
  unique: (route) => [`${route.destinationCidrBlock} in ${route.routeTableId}`],
  verify: ({ routeTableId, gatewayId }, account) =>
    requireGatewayOf(account.get(RouteTable, routeTableId).vpcId, gatewayId, account),
};

export const RouteTableAssociation = {
  token: "aws:ec2/routeTableAssociation:RouteTableAssociation",
  required: { routeTableId: text, subnetId: text },
  updatable: ["routeTableId"],
  id: idOf("rtbassoc"),
  partOf: ({ routeTableId, subnetId }) => [
    [RouteTable, routeTableId],
    [Subnet, subnetId],
  ],
  unique: ({ subnetId }) => [`the subnet ${subnetId}`],
};

function requireGatewayOf(vpcId, gatewayId, account) {
  refuseIf(
    account.get(InternetGateway, gatewayId).vpcId !== vpcId,
    "InvalidParameterValue: the route table and the gateway belong to different networks",
  );
}

export function requireGateway(vpcId, account) {
  refuseIf(
    account.all(InternetGateway, { vpcId }).length === 0,
    `Gateway.NotAttached: ${vpcId} is not attached to any internet gateway`,
  );
}

/** A public address works only in a subnet whose default route leads to a gateway. */
export function linkIn(subnetId, { address, publicAddress, firewall }, account) {
  const { vpcId } = account.get(Subnet, subnetId);
  const [association] = account.all(RouteTableAssociation, { subnetId });
  const routeTableId = association?.routeTableId ?? account.get(Vpc, vpcId).mainRouteTableId;
  const routes = [
    ...(account.get(RouteTable, routeTableId).routes ?? []),
    ...account.all(Route, { routeTableId }),
  ];
  const isPublic = routes.some(
    (route) =>
      (route.cidrBlock ?? route.destinationCidrBlock) === "0.0.0.0/0" &&
      account.has(route.gatewayId),
  );
  return { network: vpcId, address, publicAddress: isPublic ? publicAddress : undefined, firewall };
}
