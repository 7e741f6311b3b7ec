/* eslint-disable @typescript-eslint/no-require-imports -- a cloud's SDK loads only when a node uses it */
import type * as pulumi from "@pulumi/pulumi";
import type { CloudName } from "../../core/clouds";
import type { Site, SiteArgs } from "./site";

export type SiteClass = new (
  name: string,
  args: SiteArgs<unknown>,
  opts: pulumi.ComponentResourceOptions,
) => Site<unknown>;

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
