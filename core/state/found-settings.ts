// What k3span read from a k3s that it did not install. It lies beneath all that the user gives,
// key by key, so that neither a stack file nor add-node drops a setting that it does not name.
import { z } from "zod";
import type { K3sConfig } from "../k3s/types";
import { filterEntries, mapValues, withoutUndefined } from "../objects";
import { proxy } from "../spec/host-schemas";
import { k3sConfig, type Spec, specSchema } from "../spec/schema";

export const foundSchema = z.object({
  k3s: specSchema.shape.k3s,
  reach: specSchema.shape.reach,
  nodes: z
    .record(
      z.string(),
      z.object({
        /** Its addresses hold only while it is reached here. */
        host: z.string(),
        privateAddress: z.string().optional(),
        publicAddress: z.string().optional(),
        config: k3sConfig,
        proxy: proxy.optional(),
      }),
    )
    .optional(),
});

export type FoundSettings = z.infer<typeof foundSchema>;

export function overFound(spec: Spec, found: FoundSettings | undefined): Spec {
  if (!found) return spec;
  const nodes = mapValues(spec.nodes ?? {}, (node, name) => {
    const own = found.nodes?.[name];
    if (!own || node.host === undefined) return node;
    const { host, config, proxy, ...addresses } = own;
    // The user's setting for the whole cluster goes over what one node had.
    const kept = filterEntries(config, (_, key) => !(key in (spec.k3s?.config ?? {})));
    return withoutUndefined({
      ...(host === node.host && addresses),
      proxy: spec.proxy ? undefined : proxy,
      ...node,
      config: { ...kept, ...node.config },
    });
  });
  const config = { ...found.k3s?.config, ...spec.k3s?.config };
  return withoutUndefined({
    reach: found.reach,
    ...spec,
    k3s: { ...found.k3s, ...spec.k3s, config },
    nodes,
  });
}

/** Without the nodes that have left, and the keys that the file has taken over and may delete again. */
export function stillFound(
  found: FoundSettings | undefined,
  file: Spec,
  isMember: (node: string) => boolean,
): FoundSettings | undefined {
  if (!found) return undefined;
  const untouched = (config: K3sConfig = {}, given: K3sConfig = {}): K3sConfig =>
    filterEntries(config, (_, key) => !(key in given));
  const members = filterEntries(found.nodes ?? {}, (_, name) => isMember(name));
  return {
    ...found,
    k3s: { ...found.k3s, config: untouched(found.k3s?.config, file.k3s?.config) },
    nodes: mapValues(members, (node, name) => ({
      ...node,
      config: untouched(node.config, file.nodes?.[name]?.config),
    })),
  };
}
