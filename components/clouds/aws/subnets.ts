// Which subnet a machine or the load balancer goes in.
import type * as pulumi from "@pulumi/pulumi";
import type { AwsSettings } from "../../../core/clouds/aws";
import { isUnknown } from "../../inputs/stand-ins";
import { unknownText } from "../../sdk-internals";
import { withdrawn } from "../lookups";
import type { MachineRequest } from "../site";
import type { Scope } from "./scope";
import * as aws from "./sdk";
import type { Subnet, Vpc } from "./vpc";

/**
 * The subnets that the settings name, or else those that suit `publicIp`: one for each zone.
 * Undefined in a preview that does not know them.
 */
export async function usableSubnets(
  { lookups }: Scope,
  vpc: Vpc,
  { subnetIds, publicIp = true }: Pick<AwsSettings, "subnetIds" | "publicIp">,
): Promise<Subnet[] | undefined> {
  const all = await vpc.subnets;
  if (!all || isUnknown(subnetIds)) return undefined;
  const named = subnetIds?.map(
    (id) =>
      all.find((subnet) => subnet.id === id) ??
      lookups.fail(`${id} in the VPC`, "Check subnetIds, and set vpc to the VPC that holds them."),
  );
  const usable = all.filter((subnet) =>
    named ? named.includes(subnet) : subnet.isPublic === publicIp && isRegular(subnet.zone),
  );
  if (usable.length === 0) {
    const kind = publicIp ? "hands out" : "withholds";
    lookups.fail(`a subnet that ${kind} public addresses`, "Name the ones to use in subnetIds.");
  }
  const firsts = usable.filter((subnet, index) => subnet.zone !== usable[index - 1]?.zone);
  if (named) return firsts;
  // A balancer that loses a subnet is replaced, and so gets another name.
  return firsts.map((first) =>
    lookups.chooseSame(`the ${publicIp ? "public" : "private"} subnet in ${first.zone}`, [
      first,
      ...usable.filter(({ zone }) => zone === first.zone),
    ]),
  );
}

/** Local and Wavelength Zones have longer names, such as us-west-2-lax-1a. */
function isRegular(zone: string): boolean {
  return /^\D+\d+[a-z]$/.test(zone);
}

export async function subnetFor(
  scope: Scope,
  vpc: Vpc,
  { name, settings, slot, isKept, resized }: MachineRequest<AwsSettings>,
): Promise<pulumi.Input<string>> {
  const { instanceType = "", zone } = settings;
  const [usable, offerings] = await Promise.all([
    usableSubnets(scope, vpc, settings),
    scope.lookups.find(`the zones that offer ${instanceType}`, "Check instanceType.", (opts) =>
      aws.getInstanceTypeOfferings(
        {
          locationType: "availability-zone",
          filters: [{ name: "instance-type", values: [instanceType] }],
        },
        opts,
      ),
    ),
  ]);
  if (!usable || !offerings) return unknownText;
  const { locations } = offerings;
  // AWS stops a machine before it tries a new type, and leaves it stopped if it refuses that.
  if (resized?.zone && !locations.includes(resized.zone))
    scope.lookups.refuse(
      `${instanceType} is not offered in ${resized.zone}, where node ${name} is. Choose another type, or set zone to move it.`,
    );
  const choices = usable.filter(
    (subnet) => locations.includes(subnet.zone) && subnet.zone === (zone ?? subnet.zone),
  );
  return (
    choices[slot % choices.length]?.id ??
    (isKept ? withdrawn : undefined) ??
    scope.lookups.fail(
      `a subnet for ${name}${zone ? ` in ${zone}` : ""}`,
      `${instanceType} is offered in ${locations.toSorted().join(", ") || "no zone"}, and the ` +
        `subnets are in ${usable.map((it) => it.zone).join(", ")}. Check instanceType, zone and subnetIds.`,
    )
  );
}
