import * as pulumi from "@pulumi/pulumi";
import { bootsFromVolume, openStackDefaults } from "../../../core/clouds/openstack";
import { userDataWithKey } from "../../../core/clouds/openstack-user-data";
import { valueIfKnown } from "../../known-values";
import type { Request, Scope } from "./scope";
import { compute } from "./sdk";

export interface InstanceParts {
  readonly flavorId: Promise<string>;
  readonly imageId: Promise<string>;
  readonly portId: pulumi.Input<string>;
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
      keyPair: settings.keyName,
      userData: userDataOf(request),
      configDrive: settings.configDrive,
      schedulerHints: parts.serverGroupId ? [{ group: parts.serverGroupId }] : undefined,
      metadata: request.tags,
    },
    // A flavour is edited by making it anew under another id, which is no wish to resize.
    {
      ...scope.placed(request),
      hooks: scope.refusingOrphans,
      ignoreChanges: request.isKept ? [...forFirstBoot, "flavorId"] : forFirstBoot,
    },
  );
}

function userDataOf({ settings, publicKey }: Request): pulumi.Input<string> | undefined {
  const { keyName, cloudInit } = settings;
  if (keyName) return cloudInit && pulumi.secret(cloudInit);
  return pulumi.secret(publicKey.line).apply((line) => userDataWithKey(cloudInit, line));
}

/** The machine's id. One whose build has failed stays in the state, and Pulumi would only update it. */
export function builtId(
  scope: Scope,
  request: Request,
  machine: compute.Instance,
): pulumi.Output<string> {
  return pulumi.all([machine.id, machine.urn]).apply(async ([id, urn]) => {
    // A running node's machine can fail too, and that must hold up no other node.
    if (id === request.lastId || (await valueIfKnown(machine.powerState)) !== "error") return id;
    return scope.lookups.refuse(
      `the machine of node ${request.name} failed to build. "k3span up" makes another, and so does pulumi up --replace '${urn}'`,
    );
  });
}
