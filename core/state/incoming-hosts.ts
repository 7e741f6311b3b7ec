// The hosts that an update without checkpoints is about to claim, stored before it starts. If its
// engine is killed, this secret output is all that tells of them. A stored format.
import { z } from "zod";
import { filterEntries, withoutUndefined } from "../objects";
import { parse } from "../spec/parse";
import { type Spec, specSchema } from "../spec/schema";

export const incomingOutput = "incomingHosts";

const incomingSchema = z.object({
  clusterId: z.string(),
  /** The new nodes, and the settings that a login and an uninstall need. */
  spec: specSchema,
  /** Whether the update also applies objects, which only the cluster's inventory would tell of. */
  hasWorkloads: z.literal(true).optional(),
});

export type IncomingHosts = z.infer<typeof incomingSchema>;

export function incomingHosts(clusterId: string, { ssh, k3s, nodes }: Spec): IncomingHosts {
  return { clusterId, spec: withoutUndefined({ ssh, k3s, nodes }) };
}

export function decodeIncoming(output: unknown): IncomingHosts | undefined {
  return typeof output === "string"
    ? parse(incomingSchema, JSON.parse(output), "The stack's incoming hosts")
    : undefined;
}

/** Undefined once no host is left. @param settled nodes that have come up, or have been cleared */
export function remainingHosts(
  last: IncomingHosts | undefined,
  added: IncomingHosts | undefined,
  settled: readonly string[],
): IncomingHosts | undefined {
  const latest = added ?? last;
  const names = new Set(settled);
  const all = { ...last?.spec.nodes, ...added?.spec.nodes };
  const nodes = filterEntries(all, (_, name) => !names.has(name));
  return latest && Object.keys(nodes).length > 0
    ? { ...last, ...latest, spec: { ...latest.spec, nodes } }
    : undefined;
}
