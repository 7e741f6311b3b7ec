import * as pulumi from "@pulumi/pulumi";
import { aws as cloud, awsDefaults, type AwsSettings } from "../../../core/clouds/aws";
import type { MachineSize } from "../../../core/clouds/machine-size";
import { isServer } from "../../../core/clouds/checks";
import { type CloudMachine, type MachineRequest, Site, type SiteArgs } from "../site";
import { type Balancer, SiteScope } from "../site-scope";
import { apiBalancer } from "./balancer";
import { imageFor } from "./image";
import { elasticIp, instance } from "./instance";
import type { Scope } from "./scope";
import * as aws from "./sdk";
import { securityGroup, type SecurityGroup } from "./security-group";
import { subnetFor } from "./subnets";
import { existingVpc, newVpc, type Vpc } from "./vpc";

type Request = MachineRequest<AwsSettings>;

/** One VPC in one region. */
export class AwsSite extends Site<AwsSettings> {
  readonly apiAddress: pulumi.Output<string> | undefined;
  private readonly scope: Scope;
  private readonly vpc: Vpc;
  private readonly balancer: Balancer<AwsSettings> | undefined;

  constructor(name: string, args: SiteArgs<AwsSettings>, opts?: pulumi.ComponentResourceOptions) {
    super("k3span:aws:Site", name, {}, opts);
    const { region, profile, vpc = awsDefaults.vpc } = args.settings;
    const provider = args.provider ?? new aws.Provider(name, { region, profile }, { parent: this });
    const place = `AWS ${region}`;
    this.scope = new SiteScope({ name, resource: this, provider, cloud, place }, args);
    this.vpc = vpc === "new" ? newVpc(this.scope) : existingVpc(this.scope, vpc);
    this.balancer = args.loadBalancer && apiBalancer(this.scope, this.vpc, args.loadBalancer);
    this.apiAddress = this.balancer?.address;
    this.registerOutputs();
  }

  static async sizeOf(name: string, settings: AwsSettings): Promise<MachineSize> {
    const { region, profile, instanceType = "" } = settings;
    const provider = new aws.Provider(name, { region, profile });
    const { defaultVcpus, memorySize } = await aws.getInstanceType({ instanceType }, { provider });
    return { cores: defaultVcpus, memoryMiB: memorySize };
  }

  static async regionOf(provider: pulumi.ProviderResource): Promise<string | undefined> {
    return (await aws.getRegion({}, { provider })).region;
  }

  machine(request: Request): CloudMachine {
    const { settings } = request;
    const image = imageFor(this.scope, request);
    const subnetId = subnetFor(this.scope, this.vpc, request);
    const firewall = settings.securityGroupIds ? undefined : this.securityGroup(request);
    const { id, privateIp, publicIp, availabilityZone } = instance(this.scope, request, {
      vpc: this.vpc,
      subnetId,
      ami: image.id,
      keyName: settings.keyName ?? this.keyPair(request).keyName,
      securityGroupIds: firewall ? [firewall.id] : (settings.securityGroupIds ?? []),
    });
    // Elastic IPs are scarce, and only a server's address is in certificates and kubeconfigs.
    const lasting =
      isServer(request) && settings.publicIp !== false
        ? elasticIp(this.scope, request, id)
        : undefined;
    const balanced = isServer(request) ? this.balancer?.attach(request, id) : undefined;
    return {
      id,
      checked: Promise.all([image.id, subnetId.then(() => undefined), firewall?.checked]),
      topology: {
        region: settings.region,
        zone: availabilityZone,
        instanceType: settings.instanceType,
      },
      providerId: pulumi.interpolate`aws:///${availabilityZone}/${id}`,
      hasJumboFrames: true,
      user: image.user,
      fallbackUser: "ubuntu",
      usesExistingKey: settings.keyName !== undefined,
      privateAddress: privateIp,
      publicAddress: lasting?.address ?? publicIp.apply((address) => address || undefined),
      ready: [...(lasting ? [lasting.association] : []), ...(balanced ?? [])],
    };
  }

  private securityGroup({ firewall }: Request): SecurityGroup {
    return this.shared(`firewall/${firewall.name}`, () =>
      securityGroup(this.scope, this.vpc, firewall),
    );
  }

  private keyPair({ publicKey }: Request): aws.KeyPair {
    const { scope } = this;
    const part = `key/${publicKey.name}`;
    const args = {
      keyName: scope.args.uniqueName(part),
      publicKey: publicKey.line,
      tags: scope.args.tags,
    };
    return this.shared(part, () => new aws.KeyPair(scope.name(part), args, scope.shared));
  }
}
