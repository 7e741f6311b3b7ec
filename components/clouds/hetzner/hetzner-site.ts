import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { isServer } from "../../../core/clouds/checks";
import {
  hetzner as cloud,
  hetznerDefaults,
  type HetznerSettings,
  networkZoneOf,
} from "../../../core/clouds/hetzner";
import type { MachineSize } from "../../../core/clouds/machine-size";
import { type CloudMachine, type MachineRequest, Site, type SiteArgs } from "../site";
import { type Balancer, SiteScope } from "../site-scope";
import { apiBalancer } from "./balancer";
import { firewall } from "./firewall";
import { existingNetwork, type Network, newNetwork } from "./network";
import { named, numericId, type Scope } from "./scope";
import { checkServerType } from "./server-type";
import { sshKey } from "./ssh-key";

type Request = MachineRequest<HetznerSettings>;

/** One Hetzner Cloud project, with a private network in each network zone that has nodes. */
export class HetznerSite extends Site<HetznerSettings> {
  readonly apiAddress: pulumi.Output<string> | undefined;
  private readonly scope: Scope;
  private readonly balancer: Balancer<HetznerSettings> | undefined;

  constructor(
    name: string,
    args: SiteArgs<HetznerSettings>,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("k3span:hetzner:Site", name, {}, opts);
    const provider = args.provider ?? new hcloud.Provider(name, {}, { parent: this });
    this.scope = new SiteScope({ name, resource: this, provider, cloud, place: "Hetzner" }, args);
    this.balancer =
      args.loadBalancer && apiBalancer(this.scope, this.network(args.settings), args.loadBalancer);
    this.apiAddress = this.balancer?.address;
    this.registerOutputs();
  }

  static async sizeOf(name: string, { serverType }: HetznerSettings): Promise<MachineSize> {
    const provider = new hcloud.Provider(name, {});
    const { cores, memory } = await hcloud.getServerType({ name: serverType }, { provider });
    return { cores, memoryMiB: memory * 1024 };
  }

  machine(request: Request): CloudMachine {
    const { settings } = request;
    const checked = checkServerType(this.scope, request);
    const server = this.server(request, checked);
    const attachment = new hcloud.ServerNetwork(
      `${request.resourceName}/network`,
      { serverId: numericId(server), ...this.network(settings) },
      this.scope.own(request),
    );
    // By way of the attachment, since a private target must be in the network first.
    const attachedId = attachment.serverId.apply(String);
    const balanced = isServer(request) ? this.balancer?.attach(request, attachedId) : undefined;
    return {
      id: server.id,
      checked,
      // Hetzner has no zones below its locations.
      topology: {
        region: settings.location,
        zone: settings.location,
        instanceType: settings.serverType,
      },
      diskSize: server.primaryDiskSize,
      providerId: server.id.apply((id) => `hcloud://${id}`),
      controllerNeedsId: true,
      // A snapshot, which only an id can name, may have any login.
      user: /^\d+$/.test(settings.image ?? "") ? undefined : "root",
      fallbackUser: "root",
      usesExistingKey: settings.keyName !== undefined,
      privateAddress: attachment.ip,
      publicAddress: server.ipv4Address,
      ready: [attachment, ...(balanced ?? [])],
    };
  }

  private server(request: Request, checked: Promise<void>): hcloud.Server {
    const { settings } = request;
    return new hcloud.Server(
      `${request.resourceName}/server`,
      {
        name: this.scope.args.uniqueName(request.name),
        location: settings.location,
        serverType: checked.then(() => settings.serverType ?? ""),
        // A disk that has grown would rule out going back to a smaller type.
        keepDisk: true,
        image: settings.image ?? hetznerDefaults.image,
        sshKeys: [settings.keyName ?? this.sshKey(request)],
        userData: settings.cloudInit && pulumi.secret(settings.cloudInit),
        firewallIds: settings.firewallIds ?? [numericId(this.firewall(request))],
        placementGroupId: isServer(request) ? numericId(this.spreadGroup()) : undefined,
        labels: request.tags,
      },
      { ...this.scope.placed(request), ignoreChanges: ["image", "sshKeys", "userData"] },
    );
  }

  private network(settings: HetznerSettings): Network {
    if (settings.network) return existingNetwork(this.scope, settings.network);
    const zone = networkZoneOf(settings);
    return this.shared(`network/${zone.name}`, () => newNetwork(this.scope, zone));
  }

  private firewall({ firewall: wanted }: Request): hcloud.Firewall {
    return this.shared(`firewall/${wanted.name}`, () => firewall(this.scope, wanted));
  }

  private sshKey({ publicKey }: Request): pulumi.Output<string> {
    return this.shared(`key/${publicKey.name}`, () => sshKey(this.scope, publicKey));
  }

  private spreadGroup(): hcloud.PlacementGroup {
    const { scope } = this;
    const args = { ...named(scope, "servers"), type: "spread" };
    return this.shared(
      "spread",
      () => new hcloud.PlacementGroup(scope.name("spread"), args, scope.shared),
    );
  }
}
