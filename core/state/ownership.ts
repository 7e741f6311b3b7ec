// Every node has one owner: the stack's file, or the callers of add-node.
import { isDeepStrictEqual } from "node:util";
import { overFound, stillFound } from "./found-settings";
import { withRotatedKey } from "./key-rotations";
import type { Operation } from "./operation";
import { K3spanError } from "../errors";
import { isRelease } from "../k3s/versions";
import { type ClusterFacts, clusterFacts } from "../manifests/facts";
import { filterEntries, mapValues, withoutUndefined } from "../objects";
import { checkSpec } from "../spec/check";
import { defaults } from "../spec/plan";
import { poolsOf, withoutMembers } from "../spec/pools";
import type { Spec } from "../spec/schema";
import { refuseMembersByHand, refusePoolLabels, withoutSurplusMembers } from "./pool-members";
import type { ClusterRecord, DesiredSpec } from "./record";
import type { NodeChange } from "./request";

const nothingYet: DesiredSpec = { file: {}, added: {}, removed: [] };
const removalsRemembered = 100;

/** The whole cluster. Where both have a setting, the file's wins. */
export function combinedSpec({ file, added, found, keyRotations = [] }: DesiredSpec): Spec {
  const given = {
    ...added,
    ...file,
    k3s: { ...added.k3s, ...file.k3s },
    ...(file.join && { join: { ...added.join, ...file.join } }),
    nodes: { ...added.nodes, ...file.nodes },
  };
  return keyRotations.reduce(withRotatedKey, overFound(given, found));
}

export function factsOf(cluster: string, record: ClusterRecord): ClusterFacts {
  return clusterFacts(cluster, combinedSpec(record), record.memory);
}

/** `pulumi up`: the file replaces its last version, and takes over any added node that it lists. */
export function applyFile(
  record: ClusterRecord | undefined,
  config: object,
  baseDir: string,
): DesiredSpec {
  const before = record ?? nothingYet;
  const { removed } = before;
  const file = checkSpec(config, baseDir, {
    running: record !== undefined,
    // The file's pools are checked in the place of their members.
    complete: (spec) =>
      combinedSpec({ ...before, added: withoutMembers(before.added), file: spec }),
  });
  refusePoolLabels(file);
  const added = withoutSurplusMembers({ ...before, file });
  const nodes = added.nodes && filterEntries(added.nodes, (_, name) => !file.nodes?.[name]);
  return withCarried(before, { file, added: withoutUndefined({ ...added, nodes }), removed });
}

/** `add-node` and `remove-node`. Applying a change twice gives the same as once. */
export function applyChange(record: ClusterRecord | undefined, change: NodeChange): DesiredSpec {
  const before = record ?? nothingYet;
  const { nodes: incoming = {}, ...settings } = change.add ?? {};
  const existing = givenNodes(before);
  const leaving = change.remove ?? [];
  const isInFile = (name: string): boolean => Object.hasOwn(before.file.nodes ?? {}, name);

  refuseMembersByHand(before, change);
  for (const [name, node] of Object.entries(incoming)) {
    if (!Object.hasOwn(existing, name) || isDeepStrictEqual(existing[name], node)) continue;
    if (change.update && !isInFile(name)) continue;
    const advice = isInFile(name)
      ? "It belongs to the stack's file; change it there"
      : "Use another name, or add --update to change it";
    throw new K3spanError(
      "refused",
      `Node ${name} is in the cluster already, with other settings. ${advice}.`,
    );
  }
  for (const name of leaving) {
    // Without a quorum, the file cannot be applied to drop its dead servers first.
    if (change.operation?.kind === "restore") continue;
    if (isInFile(name)) {
      const { group = "" } = existing[name] ?? {};
      const edit = name.startsWith(`${group}-`)
        ? `Add "without: [${name}]" to its group, or delete its own entry,`
        : `Delete the entry "${name}:"`;
      throw new K3spanError(
        "refused",
        `Node ${name} belongs to the stack's file. ${edit} under k3span:nodes there, and run "k3span up".`,
      );
    }
  }

  const owned = change.unprotect?.find(isInFile);
  if (owned) {
    throw new K3spanError(
      "refused",
      `Node ${owned} belongs to the stack's file. Delete its "protect" there, and run "k3span up".`,
    );
  }
  const kept = mapValues(before.added.nodes ?? {}, (node, name) =>
    change.unprotect?.includes(name) ? withoutUndefined({ ...node, protect: undefined }) : node,
  );
  const nodes = filterEntries(
    { ...kept, ...incoming },
    (_, name) => !leaving.includes(name) && !isInFile(name),
  );
  const removed = [...new Set([...before.removed, ...leaving])].slice(-removalsRemembered);
  if (record) refuseOtherSettings(record, change.add ?? {});
  // A server that k3span did not build may get its token in one call, and a login in another.
  const join = settings.join ? { ...before.added.join, ...settings.join } : before.added.join;
  const added = withoutUndefined({ ...(record ? before.added : settings), join, nodes });
  const file = before.file.nodes
    ? {
        ...before.file,
        nodes: filterEntries(before.file.nodes, (_, name) => !leaving.includes(name)),
      }
    : before.file;
  const keyRotations = change.keyRotation
    ? [...(before.keyRotations ?? []), change.keyRotation]
    : before.keyRotations;
  return withCarried(
    { ...before, keyRotations },
    { file, added: afterOperation(added, change.operation), removed },
  );
}

/** Adds what no one gives anew, as far as it still holds. */
function withCarried(before: DesiredSpec, next: DesiredSpec): DesiredSpec {
  const nodes = givenNodes(next);
  const isNode = (name: string): boolean => Object.hasOwn(nodes, name);
  const pools = poolsOf(next.file);
  // A spare host lets in its new key when it next joins.
  const keepsKey = (name: string): boolean =>
    isNode(name) || pools.some(({ hosts }) => hosts?.has(name));
  return withoutUndefined({
    ...next,
    found: stillFound(before.found, next.file, isNode),
    keyRotations: before.keyRotations?.map((it) => ({ ...it, nodes: it.nodes.filter(keepsKey) })),
  });
}

/** The nodes as their owners gave them. */
export function givenNodes({ file, added }: DesiredSpec): NonNullable<Spec["nodes"]> {
  return { ...added.nodes, ...file.nodes };
}

/** For an update that finishes these operations along with its own work. */
export function afterOperations(spec: DesiredSpec, operations: readonly Operation[]): DesiredSpec {
  return { ...spec, added: operations.reduce(afterOperation, spec.added) };
}

/** What the founding call asked for must not contradict what an operation has made of it. */
function afterOperation(added: Spec, operation: Operation | undefined): Spec {
  const { k3s } = added;
  if (!k3s || !operation) return added;
  const version =
    operation.kind === "upgrade" && isRelease(k3s.version ?? "") ? operation.release : k3s.version;
  return { ...added, k3s: withoutUndefined({ ...k3s, version, token: undefined }) };
}

/** A later call may repeat the founding one's settings, but not change them in passing. */
function refuseOtherSettings(record: ClusterRecord, given: Spec): void {
  const running = combinedSpec(record);
  const { version } = record.memory;
  const { nodes, k3s, join, ...others } = given;
  const accepted: Record<string, [unknown, ...unknown[]]> = {
    ...mapValues<unknown, [unknown, unknown]>(others, (value, key) => [
      value,
      running[key as keyof Spec],
    ]),
    "k3s.version": [k3s?.version, version.requested, version.release],
    "k3s.token": [k3s?.token, record.memory.token],
    "k3s.config": [k3s?.config, running.k3s?.config ?? {}, record.added.k3s?.config],
    reach: [given.reach, running.reach ?? defaults.reach],
    "join.token": [join?.token, running.join?.token ?? join?.token],
  };
  const differing = Object.entries(accepted)
    .filter(
      ([, [value, ...same]]) =>
        value !== undefined && !same.some((it) => isDeepStrictEqual(it, value)),
    )
    .map(([key]) => key);
  if (differing.length === 0) return;
  const names = Object.keys(nodes ?? {}).join(", ");
  throw new K3spanError(
    "refused",
    `Node ${names} was not added: the cluster has another ${differing.join(" and ")}. ` +
      "Leave that out; a running cluster's settings change in its stack file.",
  );
}
