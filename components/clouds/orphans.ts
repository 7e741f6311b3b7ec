// Looking for what a cloud has, and the state has not.
import * as pulumi from "@pulumi/pulumi";
import {
  finders,
  type LooseResource,
  type OrphanInputs,
  orphanRefusal,
  type Search,
} from "../../core/clouds/orphans";
import { K3spanError, messageOf } from "../../core/errors";
import { promiseOf, valueIfKnown } from "../known-values";
import { storedProviders } from "./stored-providers";

/** For each orphan, the ids under which its cloud may have it. It makes nothing but providers. */
export function findOrphans(orphans: readonly LooseResource[]): Promise<string[][]> {
  const providerOf = storedProviders();
  return Promise.all(
    orphans.map(async (orphan) => {
      const { type, inputs } = orphan;
      try {
        return await idsOf(type, inputs, providerOf(orphan), { mayBeUnderway: true });
      } catch (error) {
        throw new K3spanError("unreachable", `Looking for ${type} failed: ${messageOf(error)}`);
      }
    }),
  );
}

/** Before a creation. Plain `pulumi` would make a second beside the one that a killed update left. */
export async function refuseOrphan(
  { type, name, newInputs = {} }: pulumi.ResourceHookArgs,
  provider: pulumi.ProviderResource,
): Promise<void> {
  // A preview still finds the one that a replacement deletes first.
  if (pulumi.runtime.isDryRun()) return;
  const inputs = (await valueIfKnown(newInputs)) ?? {};
  // The creation tells better than a lookup what is wrong with the cloud.
  const [id] = await idsOf(type, inputs, provider, { mayBeUnderway: false }).catch(() => []);
  if (id === undefined) return;
  throw new K3spanError(
    "refused",
    `${name}: an earlier update left ${id} in its cloud, ${orphanRefusal}. ` +
      'Run "k3span up", which deletes it first. In a program of your own, delete it in its cloud.',
  );
}

async function idsOf(
  type: string,
  inputs: object,
  provider: pulumi.ProviderResource,
  { mayBeUnderway }: Pick<Search, "mayBeUnderway">,
): Promise<string[]> {
  const [cloud] = type.split(":");
  const search: Search = {
    mayBeUnderway,
    ask: (path, args) =>
      pulumi.runtime.invoke(`${cloud}:${path}:${path.split("/")[1]}`, args, { provider }),
    nameOf: (id) => promiseOf(new Existing(type, id, provider).name),
  };
  return (await finders[type]?.(inputs as OrphanInputs, search)) ?? [];
}

/** Is only read, so Pulumi never deletes it. */
class Existing extends pulumi.CustomResource {
  declare readonly name: pulumi.Output<string>;

  constructor(type: string, id: string, provider: pulumi.ProviderResource) {
    super(type, `existing-${id}`, { name: undefined }, { id, provider });
  }
}
