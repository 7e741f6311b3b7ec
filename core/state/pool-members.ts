// A pool's members are added nodes. These are the rules that hold for them under the stack's lock.
import { K3spanError, problemsError } from "../errors";
import { filterEntries, shortDigest } from "../objects";
import { poolLabelProblems } from "../spec/pool-rules";
import { isMember, type Pool, poolLabel, poolsOf } from "../spec/pools";
import type { Spec } from "../spec/schema";
import type { DesiredSpec } from "./record";
import type { NodeChange } from "./request";

export function membersOf(pool: Pool, { added: { nodes = {} } }: DesiredSpec): string[] {
  return pool.among(Object.keys(filterEntries(nodes, isMember)));
}

/** Without the members whose pool or host has left the file, and those past a lower `max`. */
export function withoutSurplusMembers(desired: DesiredSpec): Spec {
  const { added, file } = desired;
  const staying = new Set(poolsOf(file).flatMap((it) => membersOf(it, desired).slice(0, it.max)));
  if (!added.nodes) return added;
  return {
    ...added,
    nodes: filterEntries(added.nodes, (node, name) => !isMember(node) || staying.has(name)),
  };
}

/** Changes when a pool or its members do. */
export function poolsDigest(record: DesiredSpec): string {
  const pools = poolsOf(record.file).map((it) => [it.name, it.spec, membersOf(it, record)]);
  return shortDigest(JSON.stringify(pools));
}

/**
 * A change of members was worked out before its caller had the lock, and holds only if nothing has moved since.
 * @param unfinished nodes that other calls left half made, whose machines count towards `max`
 */
export function refuseStaleChange(
  record: DesiredSpec | undefined,
  { poolsSeen, add }: NodeChange,
  unfinished: readonly string[] = [],
): void {
  if (poolsSeen === undefined || !record) return;
  const incoming = Object.keys(add?.nodes ?? {});
  const overflows = (pool: Pool): boolean =>
    pool.among(incoming).length > 0 &&
    pool.among([...new Set([...membersOf(pool, record), ...unfinished, ...incoming])]).length >
      pool.max;
  if (poolsDigest(record) === poolsSeen && !poolsOf(record.file).some(overflows)) return;
  throw new K3spanError("busy", "Another call has just changed the cluster's pools. Try again.");
}

/** `add-node` neither makes a member nor changes one. */
export function refuseMembersByHand({ added }: DesiredSpec, change: NodeChange): void {
  if (change.poolsSeen !== undefined || !change.add) return;
  for (const name of Object.keys(change.add.nodes ?? {})) {
    const pool = added.nodes?.[name]?.labels?.[poolLabel];
    if (pool === undefined) continue;
    throw new K3spanError(
      "refused",
      `Node ${name} is a member of the pool ${pool}. Use another name, or change that pool in the stack's file.`,
    );
  }
  refusePoolLabels(change.add);
}

export function refusePoolLabels(given: Spec): void {
  const problems = poolLabelProblems(given);
  if (problems.length > 0)
    throw problemsError("invalid-input", "The config is not valid", problems);
}
