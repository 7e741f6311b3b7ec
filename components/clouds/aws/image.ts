import { awsDefaults, type AwsSettings } from "../../../core/clouds/aws";
import { architectureOf, distributionNamed, ownerIn } from "../../../core/clouds/aws-images";
import { isUnknown } from "../../inputs/stand-ins";
import { unknownText } from "../../sdk-internals";
import type { MachineRequest } from "../site";
import type { Scope } from "./scope";
import * as aws from "./sdk";

export interface Image {
  readonly id: string | Promise<string>;
  readonly user: string | undefined;
}

export function imageFor({ lookups }: Scope, request: MachineRequest<AwsSettings>): Image {
  const { image = awsDefaults.image, region = "", instanceType = "" } = request.settings;
  const architecture = architectureOf(instanceType);
  const newest = async (owner: string, name: string): Promise<string> => {
    const filters = [
      { name: "name", values: [name] },
      { name: "architecture", values: [architecture] },
      { name: "state", values: ["available"] },
    ];
    const found = await lookups.findPart(
      request,
      `an ${architecture} image of ${owner} named "${name}"`,
      "Check image and instanceType, or give an AMI id.",
      (opts) => aws.getAmi({ owners: [owner], filters, mostRecent: true }, opts),
    );
    return found?.id ?? unknownText;
  };

  if (isUnknown(image)) return { id: unknownText, user: undefined };
  if (typeof image === "object") {
    const user = image.name.startsWith("arch-linux") ? "arch" : undefined;
    return { id: newest(image.owner, image.name), user };
  }
  const distribution = distributionNamed(image);
  // An id is not looked up, so that updates still work after its owner has withdrawn it.
  if (!distribution) return { id: image, user: undefined };
  const owner =
    ownerIn(region, distribution) ?? lookups.fail(`the publisher of ${image}`, "Give an AMI id.");
  return { id: newest(owner, distribution.name(architecture)), user: distribution.user };
}
