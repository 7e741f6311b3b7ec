import * as pulumi from "@pulumi/pulumi";
import { isServer } from "../../../core/clouds/checks";
import {
  openstack as cloud,
  openStackDefaults,
  type OpenStackSettings,
} from "../../../core/clouds/openstack";
import type { MachineSize } from "../../../core/clouds/machine-size";
import { loginOf } from "../../../core/clouds/openstack-images";
import { isIpv4 } from "../../../core/clouds/ranges";
import { isUnknown } from "../../inputs/stand-ins";
import { valueIfKnown } from "../../known-values";
import { type CloudMachine, Site, type SiteArgs } from "../site";
import { type Balancer, SiteScope } from "../site-scope";
import { apiBalancer } from "./balancer";
import * as find from "./find";
import { floatingAddress } from "./floating-ip";
import { builtId, instance } from "./instance";
import { existingNetwork, type Network, newNetwork } from "./network";
import type { Request, Scope } from "./scope";
import { compute, networking, Provider } from "./sdk";
import { securityGroup, type SecurityGroups } from "./security-group";

/** One network in one region of an OpenStack cloud. */
export class OpenStackSite extends Site<OpenStackSettings> {
  readonly apiAddress: pulumi.Output<string> | undefined;
  private readonly scope: Scope;
  private readonly network: Network;
  private readonly balancer: Balancer<OpenStackSettings> | undefined;

  constructor(
    name: string,
    args: SiteArgs<OpenStackSettings>,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("k3span:openstack:Site", name, {}, opts);
    const { cloudName, region, network } = args.settings;
    const provider =
      args.provider ?? new Provider(name, { cloud: cloudName, region }, { parent: this });
    const place = ["OpenStack", cloudName, region].filter(Boolean).join(" ");
    this.scope = new SiteScope({ name, resource: this, provider, cloud, place }, args);
    this.network = network ? existingNetwork(this.scope, network) : newNetwork(this.scope);
    this.balancer = args.loadBalancer && apiBalancer(this.scope, this.network, args.loadBalancer);
    this.apiAddress = this.balancer?.address;
    this.registerOutputs();
  }

  static async sizeOf(name: string, settings: OpenStackSettings): Promise<MachineSize> {
    const { cloudName, region, flavor = "" } = settings;
    const provider = new Provider(name, { cloud: cloudName, region });
    const { vcpus = 0, ram = 0 } = await find.flavorOf(flavor, { provider });
    return { cores: vcpus, memoryMiB: ram };
  }

  static regionOf(provider: pulumi.ProviderResource): Promise<string | undefined> {
    return valueIfKnown((provider as Provider).region);
  }

  machine(request: Request): CloudMachine {
    const { scope } = this;
    const { settings } = request;
    const port = this.port(request);
    const privateAddress = port.allFixedIps.apply(
      (addresses) =>
        addresses.find(isIpv4) ??
        scope.lookups.fail(`an IPv4 address of ${request.name}`, "Its subnet may be full."),
    );
    const [flavorId, imageId] = [find.flavorId(scope, request), find.imageId(scope, request)];
    const machine = instance(scope, request, {
      flavorId,
      imageId,
      portId: port.id,
      serverGroupId: isServer(request) ? this.serverGroup().id : undefined,
    });
    const floatingIp = floatingAddress(scope, request);
    const association =
      floatingIp &&
      new networking.FloatingIpAssociate(
        `${request.resourceName}/address-association`,
        { floatingIp, portId: port.id },
        scope.own(request),
      );
    const balanced = isServer(request) ? this.balancer?.attach(request, privateAddress) : undefined;
    const id = builtId(scope, request, machine);
    return {
      id,
      providerId: pulumi.interpolate`openstack:///${id}`,
      checked: Promise.all([
        flavorId,
        imageId,
        find.checkResizable(scope, request),
        find.checkKeyPair(scope, request),
      ]),
      topology: {
        region: machine.region,
        zone: machine.availabilityZone,
        instanceType: settings.flavor,
      },
      user: isUnknown(settings.image)
        ? undefined
        : loginOf(settings.image ?? openStackDefaults.image),
      fallbackUser: "ubuntu",
      usesExistingKey: settings.keyName !== undefined,
      privateAddress,
      publicAddress: floatingIp ?? pulumi.output(undefined),
      ready: [machine, ...(association ? [association] : []), ...(balanced ?? [])],
    };
  }

  /** It outlives a replaced machine, which so keeps both of its addresses. */
  private port(request: Request): networking.Port {
    const groups = this.securityGroups(request);
    // cloud-init needs the rules and the router from the first boot on.
    const dependsOn = groups.rules.then((rules) => [...rules, ...this.network.uplink]);
    return new networking.Port(
      `${request.resourceName}/port`,
      {
        name: this.scope.args.uniqueName(request.name),
        networkId: this.network.id,
        adminStateUp: true,
        securityGroupIds: groups.ids,
      },
      { ...this.scope.own(request), dependsOn },
    );
  }

  private securityGroups({ settings, firewall }: Request): SecurityGroups {
    const { scope, network } = this;
    const ids = settings.securityGroups?.map((group) => find.securityGroupId(scope, group));
    if (ids) return { ids, rules: Promise.resolve([]) };
    return this.shared(`firewall/${firewall.name}`, () => securityGroup(scope, network, firewall));
  }

  private serverGroup(): compute.ServerGroup {
    const { scope } = this;
    // The strict policy fails when hypervisors run short.
    const args = { name: scope.args.uniqueName("servers"), policies: ["soft-anti-affinity"] };
    return this.shared(
      "spread",
      () => new compute.ServerGroup(scope.name("spread"), args, scope.shared),
    );
  }
}
