import * as pulumi from "@pulumi/pulumi";
import { awsDefaults, type AwsSettings } from "../../../core/clouds/aws";
import { uniqueNameTag } from "../../../core/clouds/orphans";
import type { MachineRequest } from "../site";
import type { Scope } from "./scope";
import * as aws from "./sdk";
import type { Vpc } from "./vpc";

type Request = MachineRequest<AwsSettings>;

export interface InstanceParts {
  readonly vpc: Vpc;
  readonly subnetId: Promise<pulumi.Input<string>>;
  readonly ami: pulumi.Input<string>;
  readonly keyName: pulumi.Input<string>;
  readonly securityGroupIds: pulumi.Input<string>[];
}

export function instance(scope: Scope, request: Request, parts: InstanceParts): aws.Instance {
  const { settings, tags } = request;
  const machine = new aws.Instance(
    `${request.resourceName}/instance`,
    {
      ami: parts.ami,
      instanceType: settings.instanceType,
      subnetId: pulumi.output(parts.subnetId),
      associatePublicIpAddress: settings.publicIp ?? true,
      vpcSecurityGroupIds: parts.securityGroupIds,
      keyName: parts.keyName,
      userData: settings.cloudInit && pulumi.secret(settings.cloudInit),
      iamInstanceProfile: settings.instanceProfile,
      instanceMarketOptions: settings.spot ? { marketType: "spot" } : undefined,
      metadataOptions: {
        httpEndpoint: "enabled",
        httpTokens: "required",
        httpPutResponseHopLimit: settings.metadataHopLimit ?? 1,
      },
      rootBlockDevice: {
        volumeType: "gp3",
        volumeSize: settings.diskSize ?? awsDefaults.diskSize,
        encrypted: true,
        deleteOnTermination: true,
        tags,
      },
      tags: findableTags(scope, request),
    },
    {
      ...scope.placed(request),
      hooks: scope.refusingOrphans,
      dependsOn: parts.vpc.uplink,
      // A resize stops the machine, which a one-time spot request does not allow.
      replaceOnChanges: settings.spot ? ["instanceType"] : undefined,
      // The choice of subnet shifts when the VPC gains one; a stopped machine reports no address.
      ignoreChanges: ["ami", "keyName", "userData", "subnetId", "associatePublicIpAddress"],
    },
  );
  if (settings.instanceProfile === undefined) warnOfKeptProfile(request.name, machine);
  return machine;
}

/** The provider takes an unset profile for "leave it as it is". */
function warnOfKeptProfile(node: string, machine: aws.Instance): void {
  machine.iamInstanceProfile.apply((profile) => {
    const message = `node ${node} keeps the instance profile ${profile}, which Pulumi's provider cannot detach. Name one without a role, or run "k3span replace ${node}".`;
    if (profile) void pulumi.log.warn(message, machine);
  });
}

/** An address that outlives a stop, and the machine's replacement too. */
export function elasticIp(
  scope: Scope,
  request: Request,
  instanceId: pulumi.Input<string>,
): { address: pulumi.Output<string>; association: pulumi.Resource } {
  const eip = new aws.Eip(
    `${request.resourceName}/address`,
    { domain: "vpc", tags: findableTags(scope, request) },
    { ...scope.own(request), hooks: scope.refusingOrphans },
  );
  const association = new aws.EipAssociation(
    `${request.resourceName}/address-association`,
    { allocationId: eip.allocationId, instanceId },
    scope.own(request),
  );
  return { address: eip.publicIp, association };
}

/** Two clusters may have one name, and a machine that a killed update left must be told from theirs. */
function findableTags(scope: Scope, { name, tags }: Request): Record<string, pulumi.Input<string>> {
  return { ...tags, [uniqueNameTag]: scope.args.uniqueName(name) };
}
