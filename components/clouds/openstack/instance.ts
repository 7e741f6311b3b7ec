import * as pulumi from "@pulumi/pulumi";
import { bootsFromVolume, openStackDefaults } from "../../../core/clouds/openstack";
import type { Request, Scope } from "./scope";
import { compute } from "./sdk";

export interface InstanceParts {
  readonly flavorId: Promise<string>;
  readonly imageId: Promise<string>;
  readonly portId: pulumi.Input<string>;
  readonly keyPair: pulumi.Input<string>;
  readonly serverGroupId: pulumi.Input<string> | undefined;
}

// A new image would wipe the machine in place, and the others would replace it.
const forFirstBoot = ["imageId", "blockDevices", "keyPair", "userData", "configDrive"];

export function instance(scope: Scope, request: Request, parts: InstanceParts): compute.Instance {
  const { settings } = request;
  const { flavorId, imageId } = parts;
  const bootVolume = {
    sourceType: "image",
    uuid: imageId,
    destinationType: "volume",
    volumeSize: settings.diskSize ?? openStackDefaults.diskSize,
    volumeType: settings.volumeType,
    bootIndex: 0,
    deleteOnTermination: true,
  };
  return new compute.Instance(
    `${request.resourceName}/instance`,
    {
      name: scope.args.uniqueName(request.name),
      flavorId,
      ...(bootsFromVolume(settings) ? { blockDevices: [bootVolume] } : { imageId }),
      availabilityZone: settings.zone,
      networks: [{ port: parts.portId }],
      keyPair: parts.keyPair,
      userData: settings.cloudInit && pulumi.secret(settings.cloudInit),
      configDrive: settings.configDrive,
      schedulerHints: parts.serverGroupId ? [{ group: parts.serverGroupId }] : undefined,
      metadata: request.tags,
    },
    // A flavour is edited by making it anew under another id, which is no wish to resize.
    {
      ...scope.placed(request),
      ignoreChanges: request.isKept ? [...forFirstBoot, "flavorId"] : forFirstBoot,
    },
  );
}
