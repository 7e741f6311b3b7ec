// What the roster wants of a node, and how that is stored: in the roster's inputs, and on the Node
// once it has been applied. Both are stored formats.
import { digest, mapValues, sortedEntries } from "../objects";

/** Tells which labels and taints are k3span's to remove, and on which machine the Node has been Ready. */
export const appliedKey = "k3span.io/applied";
/** Marks a cordon as k3span's own. */
export const drainedKey = "k3span.io/drained";
/** Marks a cordon as that of `k3span drain`, which only `k3span uncordon` ends. */
export const maintenanceKey = "k3span.io/maintenance";

/** Stands for the machine after a restore, so that the Node must become Ready anew. */
export const restoredMachine = "restored";

export interface Entry {
  /** A digest of its machine's id. */
  readonly machine: string;
  readonly labels: Readonly<Record<string, string>>;
  /** As `key=value:Effect`, sorted. */
  readonly taints: readonly string[];
}

/** By node. */
export type Entries = ReadonlyMap<string, Entry>;

export function entriesOf(
  nodes: Readonly<Record<string, Partial<Pick<Entry, "labels" | "taints">>>>,
  machineIds: Readonly<Record<string, string | undefined>> = {},
): Entries {
  const ids = new Map(Object.entries(machineIds));
  const entries = mapValues(nodes, ({ labels = {}, taints = [] }, name) => ({
    machine: digest(ids.get(name) ?? "").slice(0, 8),
    labels,
    taints: taints.toSorted(),
  }));
  return new Map(sortedEntries(entries));
}

/** As `MACHINE@LABELS;TAINTS`, both lists separated by commas. */
export function encodeEntry({ machine, labels, taints }: Entry): string {
  const pairs = sortedEntries(labels).map(([key, value]) => `${key}=${value}`);
  return `${machine}@${pairs.join(",")};${taints.join(",")}`;
}

/** Undefined for any other text. */
export function decodeEntry(text: string): Entry | undefined {
  const [, machine, labels = "", taints = ""] = /^(\w*)@([^;]*);(.*)$/.exec(text) ?? [];
  if (machine === undefined) return undefined;
  const pairs = [...labels.matchAll(/([^,=]+)=([^,]*)/g)].map(([, key, value]) => [key, value]);
  return {
    machine,
    labels: Object.fromEntries(pairs) as Entry["labels"],
    taints: taints.split(",").filter(Boolean),
  };
}

/** A line for each node: its name, a space, and its entry. */
export function encodeEntries(entries: Entries): string {
  return [...entries].map(([name, entry]) => `${name} ${encodeEntry(entry)}`).join("\n");
}

export function decodeEntries(text: string): Entries {
  return new Map(
    text.split("\n").flatMap((line) => {
      const [name = "", encoded = ""] = line.split(" ");
      const entry = decodeEntry(encoded);
      return entry ? [[name, entry] as const] : [];
    }),
  );
}
