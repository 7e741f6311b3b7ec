// The record: the secret stack output in which a cluster remembers itself. A stored format.
import { z } from "zod";
import { K3spanError } from "../errors";
import { isJsonObject, mapValues, sortedEntries, withoutUndefined } from "../objects";
import { memorySchema } from "./cluster-state";
import { parse } from "../spec/parse";
import { type Spec, specSchema, type SshSpec } from "../spec/schema";
import { foundSchema } from "./found-settings";
import { keyRotationSchema } from "./key-rotations";

export const recordOutput = "record";
const format = 1;

const recordSchema = z.object({
  /** The stack's file as it was last applied. */
  file: specSchema,
  /** What `add-node` brought: nodes, and the settings of a cluster that it founded. */
  added: specSchema,
  /** What was read from an adopted cluster, or from the server that the nodes joined. */
  found: foundSchema.optional(),
  /** Oldest first. */
  keyRotations: z.array(keyRotationSchema).optional(),
  /** The latest names that `remove-node` took out, so that it can tell a retry from a slip. */
  removed: z.array(z.string()),
  memory: memorySchema,
  /** The journal's pages, as far as their work has been done. */
  journal: z
    .partialRecord(z.enum(["file", "operations"]), z.object({ id: z.string(), entry: z.string() }))
    .optional(),
});

const storedSchema = recordSchema.extend({ sshKeys: z.array(z.string()) });

export type ClusterRecord = z.infer<typeof recordSchema>;
export type DesiredSpec = Omit<ClusterRecord, "memory" | "journal">;

/** Many nodes share one SSH key, so each key is stored once and referred to by its index. */
export function encodeRecord(record: ClusterRecord): string {
  const sshKeys: string[] = [];
  const indexOf = (key: string): string =>
    String(sshKeys.includes(key) ? sshKeys.indexOf(key) : sshKeys.push(key) - 1);
  const stored = { format, ...mapKeys(record, indexOf), sshKeys };
  return JSON.stringify(stored, sortFields);
}

/** Undefined only for a stack that has none: without its record, a cluster would count as new. */
export function decodeRecord(output: unknown, stack = "this stack"): ClusterRecord | undefined {
  if (output === undefined || output === null) return undefined;
  // A reference to a stack gives {} for each secret that Pulumi failed to decrypt.
  if (typeof output !== "string") {
    throw new K3spanError(
      "engine",
      `The record of ${stack} could not be decrypted, so nothing was changed. Check that this ` +
        "passphrase or login may read that stack's secrets, and try again.",
    );
  }
  const stored = parseStored(output, stack);
  if (stored.format !== format) {
    throw new K3spanError(
      "refused",
      `The record of ${stack} has format ${stored.format}, from a newer k3span. Upgrade k3span.`,
    );
  }
  const { sshKeys, ...record } = parse(storedSchema, stored, "The stack's record");
  return mapKeys(record, (index) => sshKeys[Number(index)] ?? index);
}

function parseStored(text: string, stack: string): { format: number } {
  try {
    return z.looseObject({ format: z.number() }).parse(JSON.parse(text));
  } catch {
    // JSON's own error would quote a secret.
    throw new K3spanError(
      "engine",
      `The record of ${stack} is damaged, so nothing was changed. Put back an earlier state with "pulumi stack import".`,
    );
  }
}

function mapKeys(record: ClusterRecord, change: (key: string) => string): ClusterRecord {
  const inHolder = <T extends { ssh?: SshSpec | undefined }>(holder: T): T =>
    holder.ssh?.key ? { ...holder, ssh: { ...holder.ssh, key: change(holder.ssh.key) } } : holder;
  const inSpec = (spec: Spec): Spec =>
    withoutUndefined({
      ...inHolder(spec),
      nodes: spec.nodes && mapValues(sorted(spec.nodes), inHolder),
    });
  const memory = { ...record.memory, nodes: mapValues(sorted(record.memory.nodes), inHolder) };
  return { ...record, memory, file: inSpec(record.file), added: inSpec(record.added) };
}

/** The same cluster must give the same text, or every update would show a changed output. */
function sortFields(_key: string, value: unknown): unknown {
  return isJsonObject(value) ? sorted(value) : value;
}

function sorted<T>(source: Record<string, T>): Record<string, T> {
  return Object.fromEntries(sortedEntries(source));
}
