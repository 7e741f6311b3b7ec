import type * as pulumi from "@pulumi/pulumi";
import type { HetznerSettings } from "../../../core/clouds/hetzner";
import type { SiteScope } from "../site-scope";

export type Scope = SiteScope<HetznerSettings>;

/** Pulumi's ids are text, and most of Hetzner's inputs want numbers. */
export function numericId(resource: pulumi.CustomResource): pulumi.Output<number> {
  return resource.id.apply(Number);
}

/** The name and labels of something that machines share. */
export function named(
  { args }: Scope,
  part: string,
): { name: pulumi.Output<string>; labels: Record<string, string> } {
  return { name: args.uniqueName(part), labels: args.tags };
}
