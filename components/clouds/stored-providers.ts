import * as pulumi from "@pulumi/pulumi";
import type { LooseResource } from "../../core/clouds/orphans";
import { digest } from "../../core/objects";

class Provider extends pulumi.ProviderResource {}

/** Gives the provider of a resource of another stack, configured as it is there. */
export function storedProviders(): (resource: LooseResource) => pulumi.ProviderResource {
  const providers = new Map<string, pulumi.ProviderResource>();
  return ({ type, provider: { version, __internal, ...config } }) => {
    const [cloud = ""] = type.split(":");
    const name = digest(JSON.stringify([cloud, config])).slice(0, 8);
    const provider =
      providers.get(name) ?? new Provider(cloud, name, config, { version: version as string });
    providers.set(name, provider);
    return provider;
  };
}

/** Makes them in a stack that is then thrown away, for what making them does. */
export function createLoose(resources: readonly LooseResource[]): void {
  const providerOf = storedProviders();
  for (const [index, resource] of resources.entries())
    new Loose(resource.type, `loose-${index}`, resource.inputs, { provider: providerOf(resource) });
}

class Loose extends pulumi.CustomResource {}
