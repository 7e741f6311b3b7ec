// Every node has one owner: the stack's file, or the callers of add-node.
import { isDeepStrictEqual } from "node:util";
import { K3spanError } from "../errors";
import { filterEntries, withoutUndefined } from "../records";
import { checkSpec } from "../spec/check";
import { defaults } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { ClusterRecord, Ownership } from "./record";
import type { NodeChange } from "./request";

const nothingYet: Ownership = { file: {}, added: {}, removed: [] };
const removalsRemembered = 100;

/** The whole cluster. Where both have a setting, the file's wins. */
export function combinedSpec({ file, added }: Ownership): Spec {
  return {
    ...added,
    ...file,
    k3s: { ...added.k3s, ...file.k3s },
    nodes: { ...added.nodes, ...file.nodes },
  };
}

/** `pulumi up`: the file replaces its last version, and takes over any added node that it lists. */
export function applyFile(
  record: ClusterRecord | undefined,
  config: object,
  baseDir: string,
): Ownership {
  const { added, removed } = record ?? nothingYet;
  const file = checkSpec(config, baseDir, {
    complete: (spec) => combinedSpec({ file: spec, added, removed }),
  });
  const nodes = added.nodes && filterEntries(added.nodes, (_, name) => !file.nodes?.[name]);
  return { file, added: withoutUndefined({ ...added, nodes }), removed };
}

/** `add-node` and `remove-node`. Applying a change twice gives the same as once. */
export function applyChange(record: ClusterRecord | undefined, change: NodeChange): Ownership {
  const before = record ?? nothingYet;
  const { nodes: incoming = {}, ...settings } = change.add ?? {};
  const existing = combinedSpec(before).nodes ?? {};
  const leaving = change.remove ?? [];

  for (const [name, node] of Object.entries(incoming)) {
    if (existing[name] && !isDeepStrictEqual(existing[name], node)) {
      throw new K3spanError(
        "refused",
        `Node ${name} is in the cluster already, with other settings. Use another name, or remove it first.`,
      );
    }
  }
  for (const name of leaving) {
    if (existing[name]?.role === "master") {
      throw new K3spanError(
        "refused",
        `Node ${name} is the master. It goes with "k3span destroy".`,
      );
    }
    if (before.file.nodes?.[name]) {
      throw new K3spanError(
        "refused",
        `Node ${name} belongs to the stack's file. Delete the entry "${name}:" under k3span:nodes there, and run "k3span up".`,
      );
    }
  }

  const nodes = filterEntries(
    { ...before.added.nodes, ...incoming },
    (_, name) => !leaving.includes(name) && !before.file.nodes?.[name],
  );
  const removed = [...new Set([...before.removed, ...leaving])].slice(-removalsRemembered);
  if (record) refuseOtherSettings(record, change.add ?? {});
  return { file: before.file, added: { ...(record ? before.added : settings), nodes }, removed };
}

/** A later call may repeat the founding one's settings, but not change them in passing. */
function refuseOtherSettings(record: ClusterRecord, given: Spec): void {
  const running = combinedSpec(record);
  const { version } = record.memory;
  const accepted: Record<string, [unknown, ...unknown[]]> = {
    "k3s.version": [given.k3s?.version, version.requested, version.release],
    "k3s.token": [given.k3s?.token, record.memory.token],
    "k3s.config": [given.k3s?.config, running.k3s?.config ?? {}],
    reach: [given.reach, running.reach ?? defaults.reach],
    timeouts: [given.timeouts, running.timeouts],
  };
  const differing = Object.entries(accepted)
    .filter(
      ([, [value, ...same]]) =>
        value !== undefined && !same.some((it) => isDeepStrictEqual(it, value)),
    )
    .map(([key]) => key);
  if (differing.length === 0) return;
  const names = Object.keys(given.nodes ?? {}).join(", ");
  throw new K3spanError(
    "refused",
    `Node ${names} was not added: the cluster has another ${differing.join(" and ")}. ` +
      "Leave that out; a running cluster's settings change in its stack file.",
  );
}
