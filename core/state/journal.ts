// What an update set out to do, stored before it touches a host. The record is only written when an
// update succeeds, so after a failure the journal is all that tells of the work. A stored format.
import { isDeepStrictEqual } from "node:util";
import { K3spanError } from "../errors";
import { filterEntries, mapValues, sortedEntries } from "../objects";
import { isMember } from "../spec/pools";
import type { Spec } from "../spec/schema";
import { workloadKeys } from "../spec/workload-schemas";
import type { Operation } from "./operation";
import { combinedSpec } from "./ownership";
import type { ClusterRecord, DesiredSpec } from "./record";

/**
 * A program can read a resource or write it, but not both in one update. So there are two pages:
 * `up` writes `file`, and upgrade, repair, replace, restore and the rotations write `operations`.
 */
export type PageName = "file" | "operations";

export interface Page {
  /** New whenever `entry` changes. The record has that of the last update that went through. */
  readonly id: string;
  /** JSON. Empty until there has been something to store. */
  readonly entry: string;
}

export type Journal = Partial<Record<PageName, Page>>;

/** The settings of the stack's file, and those of its running nodes and pools' members that changed. */
type FileEntry = Spec;

export interface UnfinishedWork {
  readonly file?: FileEntry | undefined;
  /** Oldest first. A restore's has no backup. */
  readonly operations: readonly Operation[];
}

export function pageResourceName(page: PageName): string {
  return `journal-${page}`;
}

/** Undefined when the last update that began has also gone through. */
export function unfinishedWork(
  record: ClusterRecord | undefined,
  journal: Journal,
): UnfinishedWork | undefined {
  if (!record) return undefined;
  const isOpen = (name: PageName): boolean => {
    const [page, done] = [journal[name], record.journal?.[name]];
    return done ? page !== undefined && page.id !== done.id : Boolean(page?.entry);
  };
  // The last entry is also written again to call off a change that failed.
  const entryOf = <T>(name: PageName): T | undefined => {
    const entry = isOpen(name) && journal[name]?.entry;
    return entry && entry !== record.journal?.[name]?.entry ? (JSON.parse(entry) as T) : undefined;
  };
  if (!isOpen("file") && !isOpen("operations")) return undefined;
  return { file: entryOf("file"), operations: entryOf<Operation[]>("operations") ?? [] };
}

/** Only a restore can finish one, since the journal holds no backup. */
export function refuseDuringRestore(unfinished: readonly Operation[] = []): void {
  if (!unfinished.some(({ kind }) => kind === "restore")) return;
  throw new K3spanError(
    "refused",
    'A restore is unfinished, so nothing was changed. Finish it with "k3span restore".',
  );
}

/** The last entry stays while the file changes nothing that runs, so that such an update shows no change. */
export function fileEntry(record: ClusterRecord | undefined, wanted: DesiredSpec): string {
  if (!record) return "";
  const before = whatRuns(combinedSpec(record));
  const after = whatRuns(combinedSpec(wanted));
  const nodes = filterEntries(
    { ...filterEntries(wanted.added.nodes ?? {}, isMember), ...wanted.file.nodes },
    (_, name) =>
      before.nodes?.[name] !== undefined && !isSame(after.nodes?.[name], before.nodes[name]),
  );
  if (Object.keys(nodes).length === 0 && isSame(settingsOf(before), settingsOf(after)))
    return record.journal?.file?.entry ?? "";
  return JSON.stringify(Object.fromEntries(sortedEntries({ ...settingsOf(wanted.file), nodes })));
}

/** Without the keys that only a new machine reads. Pools count through their members. */
function whatRuns({ clouds = {}, nodes = {}, pools, ...spec }: Spec): Spec {
  const without = (keys: object = {}): object =>
    filterEntries({ ...keys }, (_, key) => !["image", "cloudInit"].includes(key));
  return { ...spec, clouds: mapValues(clouds, without), nodes: mapValues(nodes, without) } as Spec;
}

export function operationsEntry(operations: readonly Operation[]): string {
  return JSON.stringify(
    operations.map((it) =>
      it.kind === "restore" ? { ...it, backup: undefined, staying: {} } : it,
    ),
  );
}

/** The record, with the settings that an unfinished `up` was bringing. It adds and removes no node. */
export function withUnfinishedFile(record: ClusterRecord, entry?: FileEntry): ClusterRecord {
  if (!entry) return record;
  const running = combinedSpec(record).nodes ?? {};
  const changed = filterEntries(entry.nodes ?? {}, (_, name) => name in running);
  const workloads = filterEntries(record.file, (_, key) => !isSetting(key));
  const listed = filterEntries(changed, (node) => !isMember(node));
  const added = {
    ...filterEntries(record.added.nodes ?? {}, (_, name) => !(name in changed)),
    ...filterEntries(changed, isMember),
  };
  return {
    ...record,
    file: { ...workloads, ...entry, nodes: { ...record.file.nodes, ...listed } },
    added: record.added.nodes ? { ...record.added, nodes: added } : record.added,
  };
}

/** Consent to lose data is given anew for each update. */
function isSetting(key: string): boolean {
  return !["nodes", "allowDataLoss", ...workloadKeys].includes(key);
}

function settingsOf(spec: Spec): Spec {
  return filterEntries(spec, (_, key) => isSetting(key));
}

/** As JSON, which is how the record holds them. */
function isSame(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}
