import * as pulumi from "@pulumi/pulumi";
import { subnetPrefixes } from "../../../core/clouds/libvirt/addresses";
import { imageSource } from "../../../core/clouds/libvirt/images";
import { type Settings, withDefaults } from "../../../core/clouds/libvirt/settings";
import { digest } from "../../../core/objects";
import { type CloudMachine, type MachineRequest, Site, type SiteArgs } from "../site";
import { virshCommand } from "./virsh-command";
import { type Named, virtualMachine } from "./virtual-machine";

/** One hypervisor, with the pool, base images and NAT network that its machines share. */
export class LibvirtSite extends Site<Settings> {
  readonly apiAddress = undefined;
  private readonly uri: string;
  private readonly images: pulumi.Output<string>;

  constructor(
    private readonly name: string,
    private readonly args: SiteArgs<Settings>,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("k3span:libvirt:Site", name, {}, opts);
    this.uri = withDefaults(args.settings).uri;
    this.images = args.uniqueName("image");
    this.registerOutputs();
  }

  machine(request: MachineRequest<Settings>): CloudMachine {
    const { settings } = request;
    const pool = this.pool(settings);
    return virtualMachine(request, {
      domain: this.args.uniqueName(request.name),
      images: this.images,
      pool,
      base: this.base(settings, pool),
      network: this.network(settings),
    });
  }

  private pool({ pool }: Settings): Named {
    if (pool) return { name: pool };
    return this.shared("pool", () => {
      const name = this.args.uniqueName("pool");
      const data = { subject: pulumi.interpolate`storage pool ${name}`, uri: this.uri, pool: name };
      const resource = virshCommand(
        `${this.name}/pool`,
        { script: "pool", data },
        { parent: this },
      );
      return { name, resource };
    });
  }

  private base(settings: Settings, pool: Named): Named {
    if (settings.baseVolume) return { name: settings.baseVolume };
    const source = imageSource(withDefaults(settings).image);
    const sha256 = settings.imageSha256;
    const id = digest(JSON.stringify([settings.pool, source, sha256])).slice(0, 8);
    const part = `image-${id}`;
    return this.shared(part, () => {
      const name = pulumi.interpolate`${this.images}-${id}.qcow2`;
      const data = {
        subject: "base image",
        uri: this.uri,
        pool: pool.name,
        images: this.images,
        base: name,
        source,
        sha256,
      };
      const resource = virshCommand(
        `${this.name}/${part}`,
        { script: "image", data },
        { parent: this, dependsOn: pool.resource },
      );
      return { name, resource };
    });
  }

  private network({ network, bridge, subnet }: Settings): Named | undefined {
    if (bridge) return undefined;
    if (network) return { name: network };
    const part = subnet ? `network-${subnet.replace("/24", "")}` : "network";
    return this.shared(part, () => {
      const name = this.args.uniqueName(part);
      const data = {
        subject: pulumi.interpolate`network ${name}`,
        uri: this.uri,
        network: name,
        prefixes: name.apply((it) => subnetPrefixes(it, subnet).join(" ")),
      };
      const resource = virshCommand(
        `${this.name}/${part}`,
        { script: "network", data },
        { parent: this },
      );
      return { name, resource };
    });
  }
}
