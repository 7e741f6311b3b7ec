// The roster's decisions: whose labels and taints change, who is awaited, and who leaves in which order.
import { isDeepStrictEqual } from "node:util";
import type { NodePlan, ValueChange } from "./node-plan";
import {
  appliedKey,
  drainedKey,
  encodeEntry,
  type Entries,
  type Entry,
  restoredMachine,
} from "./roster-entry";

export interface RosterGoal {
  readonly wanted: Entries;
  /** What was wanted when the roster last went through. */
  readonly previous: Entries;
  /** Neither awaited nor removed. */
  readonly unsettled: readonly string[];
  /** Wanted workers that are away, and so are not awaited. */
  readonly passedOver: readonly string[];
  /** As of the last update. It tells of removed nodes whose Node is gone, or cannot be seen. */
  readonly etcdMembers: readonly string[];
}

/** One of this cluster's Nodes. */
export interface LiveNode {
  readonly isReady: boolean;
  readonly isInEtcd: boolean;
  /** Whether k3span has cordoned it for a restart. */
  readonly isDrained: boolean;
  readonly applied: Entry | undefined;
  /** All that it has, as `key:Effect`. */
  readonly taints: readonly string[];
}

export type LiveNodes = ReadonlyMap<string, LiveNode>;

/** What the roster's server sees, and what it noted in earlier runs. */
export interface Listing {
  readonly nodes: LiveNodes;
  /** Those that were wanted when the roster last got as far as its removals, as `NAME MACHINE`. */
  readonly admitted: ReadonlySet<string>;
  /** Those whose removal has begun. */
  readonly leaving: ReadonlySet<string>;
}

export interface KubectlCall {
  /** The node that it concerns. */
  readonly node: string;
  readonly args: readonly string[];
}

/**
 * The same before an update's other steps and after them, although those may delete or restore Nodes.
 * @param nodes none if no server answers
 */
export function planRoster(goal: RosterGoal, nodes: LiveNodes): NodePlan[] {
  return [...relabelPlans(goal, nodes), ...removalPlans(goal, nodes)];
}

function relabelPlans({ wanted, previous }: RosterGoal, nodes: LiveNodes): NodePlan[] {
  return [...wanted].flatMap(([node, entry]): NodePlan[] => {
    // The Node knows better than the last inputs what a failed update has set.
    const applied = nodes.get(node)?.applied;
    const before = applied && applied.machine !== restoredMachine ? applied : previous.get(node);
    const changes = before ? changesBetween(before, entry) : [];
    return changes.length > 0 ? [{ node, action: "relabel", steps: ["label"], changes }] : [];
  });
}

function changesBetween(before: Entry, after: Entry): ValueChange[] {
  const [from, to] = [
    new Map(Object.entries(before.labels)),
    new Map(Object.entries(after.labels)),
  ];
  const keys = [...new Set([...from.keys(), ...to.keys()])].sort();
  return [
    ...keys.map((key) => ({ path: `labels.${key}`, before: from.get(key), after: to.get(key) })),
    { path: "taints", before: orNone(before.taints), after: orNone(after.taints) },
  ].filter((change) => !isDeepStrictEqual(change.before, change.after));
}

function orNone(list: readonly string[]): readonly string[] | undefined {
  return list.length > 0 ? list : undefined;
}

function removalPlans(goal: RosterGoal, nodes: LiveNodes): NodePlan[] {
  const known = new Set([...goal.previous.keys(), ...nodes.keys()]);
  const removed = [...known].filter(
    (name) => !goal.wanted.has(name) && !goal.unsettled.includes(name),
  );
  return removed.sort().map((node) => {
    const isInEtcd = nodes.get(node)?.isInEtcd ?? goal.etcdMembers.includes(node);
    return {
      node,
      action: "drain",
      steps: isInEtcd ? ["drain", "leave-etcd", "delete-node"] : ["drain", "delete-node"],
      changes: [],
    };
  });
}

export interface Admissions {
  /** Sets the labels and taints of the nodes that can have them now. */
  readonly calls: readonly KubectlCall[];
  /** Those that must become Ready first. */
  readonly awaited: readonly string[];
}

/**
 * Only a node that is new, or on a new machine, must be Ready: one that is down holds up no change.
 * @param rejoining those of `halfRemoved` whose k3s has joined again since
 */
export function admissions(
  goal: RosterGoal,
  listing: Listing,
  rejoining: readonly string[],
): Admissions {
  const calls: KubectlCall[] = [];
  const awaited: string[] = [];
  for (const [name, entry] of goal.wanted) {
    const node = listing.nodes.get(name);
    const isAway = goal.passedOver.includes(name);
    // A Node that someone deleted does not come back by itself, nor does one that a removal deleted.
    const staysAway =
      listing.admitted.has(admissionOf(name, entry)) ||
      (listing.leaving.has(name) && !rejoining.includes(name));
    if (node && (node.isReady || isAway || node.applied?.machine === entry.machine))
      calls.push(...callsToApply(entry, name, node));
    else if (!isAway && !goal.unsettled.includes(name) && (node || !staysAway)) awaited.push(name);
  }
  return { calls, awaited };
}

function admissionOf(name: string, { machine }: Entry): string {
  return `${name} ${machine}`;
}

/** Labels and taints that others have set stay. */
function callsToApply(entry: Entry, name: string, { applied, taints }: LiveNode): KubectlCall[] {
  if (applied && encodeEntry(applied) === encodeEntry(entry)) return [];
  const oldLabels = Object.keys(applied?.labels ?? {}).filter(
    (key) => !Object.hasOwn(entry.labels, key),
  );
  const keptTaints = entry.taints.map(withoutValue);
  const oldTaints = (applied?.taints ?? [])
    .map(withoutValue)
    // kubectl fails on one that is gone already.
    .filter((taint) => !keptTaints.includes(taint) && taints.includes(taint));

  const call = (verb: string, changes: readonly string[]): KubectlCall[] =>
    changes.length > 0
      ? [{ node: name, args: [verb, "--overwrite", "node", name, "--", ...changes] }]
      : [];
  const removal = (key: string): string => `${key}-`;
  const newLabels = Object.entries(entry.labels).map(([key, value]) => `${key}=${value}`);
  return [
    ...call("label", [...newLabels, ...oldLabels.map(removal)]),
    // Added before the old ones go, so that no pod slips in between.
    ...call("taint", entry.taints),
    ...call("taint", oldTaints.map(removal)),
    {
      node: name,
      args: ["annotate", "--overwrite", "node", name, `${appliedKey}=${encodeEntry(entry)}`],
    },
  ];
}

function withoutValue(taint: string): string {
  return taint.replace(/=[^:]*/, "");
}

/** Wanted nodes whose Node an unfinished removal has deleted. */
export function halfRemoved({ wanted }: RosterGoal, { nodes, leaving }: Listing): string[] {
  return [...leaving].filter((name) => wanted.has(name) && !nodes.has(name));
}

export interface Retirement {
  /** The new note of that name. */
  readonly admitted: readonly string[];
  /** Puts back into service what an interrupted removal or restart left cordoned. */
  readonly calls: readonly KubectlCall[];
  /** The nodes to remove that have a Node. */
  readonly leaving: readonly string[];
  /** Those of them that leave etcd, in that order. */
  readonly members: readonly string[];
  /** They stay noted as leaving. */
  readonly gone: readonly string[];
}

export function retirement(
  goal: RosterGoal,
  listing: Listing,
  plans: readonly NodePlan[],
): Retirement {
  const { nodes } = listing;
  const removals = plans.filter(({ action, node }) => action === "drain" && nodes.has(node));
  const leaving = removals.map(({ node }) => node);
  const members = removals
    .filter(({ steps }) => steps.includes("leave-etcd"))
    .map(({ node }) => node);
  const isReady = (name: string): boolean => nodes.get(name)?.isReady === true;

  const calls = [...nodes].flatMap(([node, { isDrained }]): KubectlCall[] => {
    const uncordon = { node, args: ["uncordon", node] };
    if (isDrained && isReady(node) && !leaving.includes(node))
      return [uncordon, { node, args: ["annotate", "node", node, `${drainedKey}-`] }];
    return goal.wanted.has(node) && listing.leaving.has(node) ? [uncordon] : [];
  });
  return {
    admitted: [...goal.wanted].map(([name, entry]) => admissionOf(name, entry)),
    calls,
    leaving,
    // Dead members first: dropping a live one before them could cost the quorum.
    members: [...members.filter((name) => !isReady(name)), ...members.filter(isReady)],
    gone: halfRemoved(goal, listing),
  };
}
