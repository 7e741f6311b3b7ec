import type * as pulumi from "@pulumi/pulumi";
import type { AwsSettings } from "../../../core/clouds/aws";
import type { SiteScope } from "../site-scope";

export type Scope = SiteScope<AwsSettings>;

/** The console shows the Name tag where most resources have no name. */
export function namedTags(scope: Scope, part: string): Record<string, pulumi.Input<string>> {
  return { ...scope.args.tags, Name: scope.args.uniqueName(part) };
}
