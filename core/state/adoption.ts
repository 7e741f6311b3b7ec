// What `k3span adopt` adds to a record, before any of it has resources.
import { K3spanError } from "../errors";
import { filterEntries } from "../objects";
import type { Spec } from "../spec/schema";
import type { ClusterMemory } from "./cluster-state";
import type { FoundSettings } from "./found-settings";
import type { ClusterRecord } from "./record";

export interface Adoption {
  /** Its nodes, and the release of a cluster that has no record yet. */
  readonly added: Spec;
  readonly found: FoundSettings;
  /** With the new nodes alone. The rest counts only for a cluster that has no record yet. */
  readonly memory: ClusterMemory;
  /** Nodes that an earlier attempt took in, and that cannot be adopted now. */
  readonly dropped: readonly string[];
}

export function withAdoption(record: ClusterRecord | undefined, adoption: Adoption): ClusterRecord {
  const { added, found, memory, dropped } = adoption;
  if (!record) return { file: {}, added, found, removed: [], memory };
  if (record.memory.clusterId !== memory.clusterId)
    throw new K3spanError("busy", "Another call has just made this cluster. Try again.");

  const merged = <T>(
    old: Record<string, T> = {},
    more: Record<string, T> = {},
  ): Record<string, T> => ({
    ...filterEntries(old, (_, name) => !dropped.includes(name)),
    ...more,
  });
  return {
    ...record,
    added: { ...record.added, nodes: merged(record.added.nodes, added.nodes) },
    found: { ...record.found, nodes: merged(record.found?.nodes, found.nodes) },
    memory: {
      ...record.memory,
      jumpKeys: { ...record.memory.jumpKeys, ...memory.jumpKeys },
      nodes: merged(record.memory.nodes, memory.nodes),
    },
  };
}

export function isAdopting(record: ClusterRecord | undefined): boolean {
  return Object.values(record?.memory.nodes ?? {}).some((node) => node.isAdopting);
}

/** Only `adopt` knows what to put on a host that has yet to be claimed. */
export function refuseDuringAdoption(record: ClusterRecord | undefined): void {
  if (!isAdopting(record)) return;
  throw new K3spanError(
    "refused",
    'An adoption is unfinished, so nothing was changed. Run "k3span adopt" again, or give the cluster up with "k3span release".',
  );
}
