/* eslint-disable @typescript-eslint/no-require-imports -- a cloud's SDK loads only when a node uses it */
import type * as pulumi from "@pulumi/pulumi";
import type { CloudName } from "../../core/clouds";
import type { MachineSize } from "../../core/clouds/machine-size";
import type { Site, SiteArgs } from "./site";

export interface SiteClass {
  new (name: string, args: SiteArgs<unknown>, opts: pulumi.ComponentResourceOptions): Site<unknown>;
  /** The region that a caller's provider works in, if that is known. */
  regionOf?(provider: pulumi.ProviderResource): Promise<string | undefined>;
  /** Asks the cloud, through a provider of this name. */
  sizeOf?(name: string, settings: unknown): Promise<MachineSize>;
}

/** Each module exports its Site as the default. */
const modules: Record<CloudName, string> = {
  aws: "./aws",
  openstack: "./openstack",
  hetzner: "./hetzner",
  libvirt: "./libvirt",
};

export function siteClass(cloud: string): SiteClass {
  return (require(modules[cloud as CloudName]) as { default: SiteClass }).default;
}
