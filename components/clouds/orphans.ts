import * as pulumi from "@pulumi/pulumi";
import { type Ask, finders, type Orphan, type OrphanInputs } from "../../core/clouds/orphans";
import { K3spanError, messageOf } from "../../core/errors";
import { digest } from "../../core/objects";

/** For each orphan, the ids under which its cloud may have it. It makes nothing but providers. */
export function findOrphans(orphans: readonly Orphan[]): Promise<string[][]> {
  const providers = new Map<string, pulumi.ProviderResource>();
  return Promise.all(
    orphans.map(async ({ type, inputs, provider: { version, __internal, ...config } }) => {
      const [cloud = ""] = type.split(":");
      const name = digest(JSON.stringify([cloud, config])).slice(0, 8);
      const provider =
        providers.get(name) ?? new Provider(cloud, name, config, { version: version as string });
      providers.set(name, provider);
      const ask: Ask = (path, args) =>
        pulumi.runtime.invoke(`${cloud}:${path}:${path.split("/")[1]}`, args, { provider });
      try {
        return (await finders[type]?.(inputs as OrphanInputs, ask)) ?? [];
      } catch (error) {
        throw new K3spanError("unreachable", `Looking for ${type} failed: ${messageOf(error)}`);
      }
    }),
  );
}

class Provider extends pulumi.ProviderResource {}
