import type * as pulumi from "@pulumi/pulumi";
import { isUnknown } from "../../inputs/stand-ins";
import { unknownText } from "../../sdk-internals";
import { namedTags, type Scope } from "./scope";
import * as aws from "./sdk";

export interface Subnet {
  readonly id: pulumi.Input<string>;
  readonly zone: string;
  /** Whether it hands out public addresses. */
  readonly isPublic: boolean;
}

export interface Vpc {
  readonly id: pulumi.Input<string>;
  /** These two are undefined in a preview that cannot look them up yet. */
  readonly ranges: Promise<string[] | undefined>;
  /** Ordered by zone. */
  readonly subnets: Promise<Subnet[] | undefined>;
  /** The way to the internet. What has a public address depends on it, and so is deleted first. */
  readonly uplink: pulumi.Resource[];
}

const byZone = (a: { zone: string }, b: { zone: string }): number =>
  a.zone.localeCompare(b.zone, "en");

/** Clear of k3s's pod and service ranges, 10.42 and 10.43. */
const newRange = "10.80.0.0/16";

/** A zone's range follows from its letter, so that a zone which opens later moves no other. */
function rangeOfZone(zone: string): string {
  const index = zone.charCodeAt(zone.length - 1) - "a".charCodeAt(0);
  return `10.80.${index * 16}.0/20`;
}

export function newVpc(scope: Scope): Vpc {
  const vpc = new aws.Vpc(
    scope.name("vpc"),
    { cidrBlock: newRange, enableDnsHostnames: true, tags: namedTags(scope, "vpc") },
    scope.shared,
  );
  const gateway = new aws.InternetGateway(
    scope.name("gateway"),
    { vpcId: vpc.id, tags: namedTags(scope, "gateway") },
    scope.shared,
  );
  const route = new aws.Route(
    scope.name("route"),
    {
      routeTableId: vpc.mainRouteTableId,
      destinationCidrBlock: "0.0.0.0/0",
      gatewayId: gateway.id,
    },
    scope.shared,
  );
  const zones = scope.lookups.find("the region's zones", "Check region.", (opts) =>
    // The filter leaves out Local and Wavelength Zones.
    aws.getAvailabilityZones(
      { filters: [{ name: "opt-in-status", values: ["opt-in-not-required"] }] },
      opts,
    ),
  );
  const subnetIn = (zone: string): Subnet => {
    const { id } = new aws.Subnet(
      scope.name(`subnet/${zone}`),
      {
        vpcId: vpc.id,
        availabilityZone: zone,
        cidrBlock: rangeOfZone(zone),
        mapPublicIpOnLaunch: true,
        tags: namedTags(scope, zone),
      },
      scope.shared,
    );
    return { id, zone, isPublic: true };
  };
  return {
    id: vpc.id,
    ranges: Promise.resolve([newRange]),
    subnets: zones.then((found) => found?.names.map(subnetIn).sort(byZone)),
    uplink: [route],
  };
}

/** `wanted` is `default`, an id or a Name tag. */
export function existingVpc({ lookups }: Scope, wanted: string): Vpc {
  const byIdOrName = /^vpc-[0-9a-f]+$/.test(wanted) ? { id: wanted } : { tags: { Name: wanted } };
  const vpc = isUnknown(wanted)
    ? Promise.resolve(undefined)
    : lookups.findSame(
        `the VPC "${wanted}"`,
        "Set vpc to the id or Name tag of one VPC, or to `new`.",
        (opts, id) =>
          aws.getVpc(id ? { id } : wanted === "default" ? { default: true } : byIdOrName, opts),
      );
  const subnetsOf = (id: string): Promise<Subnet[] | undefined> =>
    lookups.find(`the subnets of ${id}`, "Allow ec2:DescribeSubnets.", async (opts) => {
      const { ids } = await aws.getSubnets({ filters: [{ name: "vpc-id", values: [id] }] }, opts);
      const found = await Promise.all(ids.toSorted().map((id) => aws.getSubnet({ id }, opts)));
      return found
        .map((it) => ({ id: it.id, zone: it.availabilityZone, isPublic: it.mapPublicIpOnLaunch }))
        .sort(byZone);
    });
  return {
    id: vpc.then((found) => found?.id ?? unknownText),
    ranges: vpc.then(
      (found) =>
        found && [
          found.cidrBlock,
          ...found.cidrBlockAssociations
            .filter((it) => it.state === "associated")
            .map((it) => it.cidrBlock),
        ],
    ),
    subnets: vpc.then((found) => found && subnetsOf(found.id)),
    uplink: [],
  };
}
