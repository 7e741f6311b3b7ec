import type * as pulumi from "@pulumi/pulumi";
import type { Cloud } from "../../core/clouds/cloud";
import { resourceHook } from "../hooks";
import { Lookups } from "./lookups";
import { refuseOrphan } from "./orphans";
import type { MachineRequest, SiteArgs } from "./site";

export type BalancerArgs = NonNullable<SiteArgs<unknown>["loadBalancer"]>;

/** A cloud's load balancer before the Kubernetes API. */
export interface Balancer<Settings> {
  /** It depends on no machine, so that servers can have it in their certificates. */
  readonly address: pulumi.Output<string>;
  /** Adds a server, by what the cloud knows it by. Gives what must exist before traffic flows. */
  attach(request: MachineRequest<Settings>, target: pulumi.Output<string>): pulumi.Resource[];
}

/** What every part of a Site needs to register a resource. */
export class SiteScope<Settings extends Record<string, unknown>> {
  readonly lookups: Lookups;
  private orphanHook: pulumi.ResourceHook | undefined;

  constructor(
    private readonly site: {
      readonly name: string;
      readonly resource: pulumi.Resource;
      readonly provider: pulumi.ProviderResource;
      readonly cloud: Pick<Cloud, "site" | "placement">;
      /** How messages name the Site. */
      readonly place: string;
    },
    readonly args: SiteArgs<Settings>,
  ) {
    this.lookups = new Lookups(site.place, site.provider, args.pinnedIds);
  }

  /** The resource name of something that machines share. */
  name(part: string): string {
    return `${this.site.name}/${part}`;
  }

  /** Options for something that machines share. */
  get shared(): pulumi.CustomResourceOptions {
    return { parent: this.site.resource, provider: this.site.provider };
  }

  /** Hooks for what is billed, and whose name the cloud would let a second one take. */
  get refusingOrphans(): pulumi.ResourceHookBinding {
    const { name, provider } = this.site;
    this.orphanHook ??= resourceHook(name, (args) => refuseOrphan(args, provider));
    return { beforeCreate: [this.orphanHook] };
  }

  /** Options for a machine's own resources. A successor takes their name or address, so they go first. */
  own({ parent }: MachineRequest<Settings>): pulumi.CustomResourceOptions {
    return { parent, provider: this.site.provider, deleteBeforeReplace: true };
  }

  /**
   * Options for the machine itself, which is replaced exactly when the rules expect it to be.
   * Inputs alone would not do: some are ignored, and another provider is not a change to Pulumi.
   */
  placed(request: MachineRequest<Settings>): pulumi.CustomResourceOptions {
    const { cloud } = this.site;
    const placement = [cloud.site(request.settings), cloud.placement(request.settings)];
    return { ...this.own(request), replacementTrigger: JSON.stringify(placement) };
  }
}
