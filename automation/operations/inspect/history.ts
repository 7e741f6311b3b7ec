import pLimit from "p-limit";
import { parse } from "../../../core/spec/parse";
import { manifestStackName } from "../../../core/state/names";
import { wholeNumber } from "../../../core/values/schemas";
import type { Context } from "../../context";
import type { StoredUpdate } from "../../engine/history";
import { clusterOfStack } from "../../engine/locks";
import { readUpdateMessage } from "../../engine/update-message";
import { withWorkspace } from "../../engine/workspace";
import { checkClusterName, type ClusterOptions, noSuchCluster } from "../cluster/clusters";

export interface HistoryOptions extends ClusterOptions {
  /** How many of the newest entries. @default 20 */
  readonly limit?: number | undefined;
}

/** One call of k3span's, or one run of plain `pulumi`. */
export interface HistoryEntry {
  readonly startedAt: string;
  /** Undefined while it runs. */
  readonly endedAt: string | undefined;
  /** As `user@host`. Plain `pulumi` does not note it. */
  readonly who: string | undefined;
  /** Such as `add-node`, or `pulumi up`. */
  readonly command: string;
  /** The first ten that it named. */
  readonly nodes: string[];
  readonly moreNodes: number;
  /** The manifest sets that it updated. */
  readonly sets: string[];
  /** Of plain `pulumi`: its `--message`, or the subject of the commit that it ran on. */
  readonly message: string | undefined;
  /** How its last update ended. `unfinished` if that still runs, or only prepared for another. */
  readonly result: "succeeded" | "failed" | "unfinished";
  /** How many of Pulumi's updates it took. */
  readonly updates: number;
}

export interface HistoryResult {
  readonly clusterName: string;
  /** Newest first. */
  readonly entries: HistoryEntry[];
}

/** Enough updates are read for each entry to be a call that took this many. */
const updatesPerCall = 10;

export function history(context: Context, options: HistoryOptions): Promise<HistoryResult> {
  const cluster = checkClusterName(options.cluster);
  const limit = parse(wholeNumber(1, 10_000), options.limit ?? 20, "The limit");
  return withWorkspace(context, async (workspace) => {
    const all = await workspace.stackNames();
    const stacks = all.filter((stack) => clusterOfStack(stack) === cluster);
    if (stacks.length === 0) throw noSuchCluster(context, cluster, all);
    const few = pLimit(4);
    const read = async (stack: string): Promise<Update[]> => {
      const set = stack.slice(manifestStackName(cluster, "").length) || undefined;
      return (await workspace.updates(stack, limit * updatesPerCall)).map((it) => ({ ...it, set }));
    };
    const updates = await Promise.all(stacks.map((stack) => few(read, stack)));
    return { clusterName: cluster, entries: entriesOf(updates.flat()).slice(0, limit) };
  });
}

type Update = StoredUpdate & { readonly set?: string | undefined };

/** @param updates each stack's newest first, which settles the order within one second */
export function entriesOf(updates: readonly Update[]): HistoryEntry[] {
  const newestFirst = (a: string, b: string): number => Date.parse(b) - Date.parse(a);
  const calls = new Map<unknown, [Update, ...Update[]]>();
  for (const update of [...updates].sort((a, b) => newestFirst(a.startTime, b.startTime))) {
    const key = readUpdateMessage(update.message)?.id ?? update;
    calls.set(key, [...(calls.get(key) ?? []), update] as [Update, ...Update[]]);
  }
  return [...calls.values()].map(entryOf).sort((a, b) => newestFirst(a.startedAt, b.startedAt));
}

function entryOf(updates: readonly [Update, ...Update[]]): HistoryEntry {
  const [last] = updates;
  const notes = updates.flatMap(({ message }) => readUpdateMessage(message) ?? []);
  const [note] = notes;
  const [fullest] = [...notes].sort((a, b) => b.names.length - a.names.length);
  const sets = [...new Set(updates.flatMap(({ set }) => set ?? []))];
  const hasSucceeded = last.result === "succeeded" && !note?.prepares;
  return {
    startedAt: (updates.at(-1) ?? last).startTime,
    endedAt: last.endTime,
    who: note?.who,
    command: note?.command ?? pulumiCommandOf(last),
    nodes: fullest?.names.filter((name) => !sets.includes(name)) ?? [],
    moreNodes: fullest?.moreNames ?? 0,
    sets,
    message: (!note && last.message) || undefined,
    result: hasSucceeded ? "succeeded" : last.result === "failed" ? "failed" : "unfinished",
    updates: updates.length,
  };
}

function pulumiCommandOf({ kind, environment }: Update): string {
  const command = `pulumi ${kind === "update" ? "up" : kind}`;
  // Earlier releases of k3span left no message.
  return environment?.["exec.kind"]?.startsWith("auto") ? `${command}, by a program` : command;
}
