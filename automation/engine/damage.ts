// What a full disk or a power cut leaves of a file backend, and how that is mended.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { codeOf, putDurably } from "../../core/durable-file";
import { K3spanError } from "../../core/errors";
import {
  linkOrCopy,
  readCheckpoint,
  readJson,
  stacksFolder,
  StateFiles,
} from "../../core/state/state-files";
import { clusterOfStack } from "./locks";

/** A file that Pulumi cannot read, and what is done about it. */
export interface Repair {
  readonly file: string;
  /** A state is `restored` from a copy. The other files hold nothing that is needed again. */
  readonly action: "restored" | "rewritten" | "deleted";
  /** For a state: the newest whole copy. Undefined if there is none. */
  readonly from?: WholeCopy | undefined;
}

export interface WholeCopy {
  readonly file: string;
  /** When Pulumi wrote that state. Undefined for a stack that had never been updated. */
  readonly savedAt: string | undefined;
  readonly resources: number;
}

export class DamagedState extends K3spanError {
  constructor(message: string) {
    super("engine", message);
  }
}

/** Pulumi writes some small files in place, so one that is younger may be about to be whole. */
const settlingMs = 2000;
const spareBytes = 2 ** 20;

/** The stacks that have a state, or had one that nobody removed. */
export function stacksIn(root: string): string[] {
  const stored = entries(stacksFolder(root)).flatMap(
    (file) => /^(.*)\.json(\.gz|\.zst)?$/.exec(path.basename(file))?.[1] ?? [],
  );
  const kept = entries(path.join(root, ".pulumi/history/k3span"))
    .map((folder) => path.basename(folder))
    .filter((stack) => isLost(new StateFiles(root, stack)));
  return [...new Set([...stored, ...kept])].sort();
}

/** Pulumi would say that there is no such stack, and found it anew. */
function isLost(files: StateFiles): boolean {
  return !existsSync(files.state) && existsSync(files.aside("whole"));
}

/** The files that keep Pulumi from opening or locking the stack. */
export function findDamage(files: StateFiles): Repair[] {
  const { meta, state } = files;
  const repairs: Repair[] = [];
  if (existsSync(meta) && !/^version: \d/m.test(readFileSync(meta, "utf8")) && existsSync(state))
    repairs.push({ file: meta, action: "rewritten" });
  // Node cannot read zstd.
  const isCutShort = existsSync(state) && !state.endsWith(".zst") && !readCheckpoint(state);
  if (isCutShort || isLost(files))
    repairs.push({ file: state, action: "restored", from: newestWholeCopy(files) });
  // A lock is put in place whole, so one that is not has no holder.
  const small = [`${meta}.attrs`, `${state}.attrs`, ...entries(files.folder("locks/organization"))];
  return [...repairs, ...unreadable(small)];
}

/** These stop only `pulumi stack history`. */
export function findDamagedHistory(files: StateFiles): Repair[] {
  const isEntry = (file: string): boolean => /\.history\.json(\.gz)?(\.attrs)?$/.test(file);
  return unreadable(entries(files.folder("history")).filter(isEntry));
}

/** Needs no room on the disk for a state, and keeps the damaged one. */
export function repair(files: StateFiles, { file, action, from }: Repair): void {
  if (action === "deleted") rmSync(file, { force: true });
  if (action === "rewritten") putDurably(file, (draft) => writeFileSync(draft, "version: 1\n"));
  if (from) {
    mkdirSync(files.folder("history"), { recursive: true });
    mkdirSync(path.dirname(file), { recursive: true });
    if (existsSync(file)) putDurably(files.aside("damaged"), (draft) => linkOrCopy(file, draft));
    putDurably(file, (draft) => linkOrCopy(from.file, draft));
  }
  rmSync(`${file}.attrs`, { force: true });
}

/** Throws an error that names the stack's damaged files, if it has any. */
export function refuseDamaged(files: StateFiles): void {
  const repairs = findDamage(files);
  if (repairs.length === 0) return;
  refuseBeyondRepair(files, repairs);
  const faults = repairs.map(
    ({ file }) => `${file} is ${existsSync(file) ? "damaged" : "missing"}`,
  );
  const command = `"k3span recover-state --cluster ${clusterOfStack(files.stack)}"`;
  const remedy = repairs.some(({ from }) => from)
    ? `${command} brings back the last whole state.`
    : `The state itself is whole, and ${command} mends the rest.`;
  throw new DamagedState(
    `${faults.join(", and ")}, as after a full disk or a power cut. ${remedy}`,
  );
}

export function refuseBeyondRepair(files: StateFiles, repairs: readonly Repair[]): void {
  if (!repairs.some(({ action, from }) => action === "restored" && !from)) return;
  throw new DamagedState(
    `${files.state} is damaged, and the backend has no whole copy of it. Put one from your own backups in its place, ` +
      `or move it and the folder ${files.folder("history")} away to give that stack up.`,
  );
}

/** An update writes the state, its .bak and a copy for the history, while the last one is kept. */
export function refuseFullDisk({ root, state }: StateFiles): void {
  const { bsize, blocks, bfree, bavail } = statfsSync(root);
  const free = bsize * (process.getuid?.() === 0 ? bfree : bavail);
  const needed = 4 * (statSync(state, { throwIfNoEntry: false })?.size ?? 0) + spareBytes;
  // Some network file systems give no figures.
  if (blocks === 0 || free >= needed) return;
  const shown = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
  throw new K3spanError(
    "engine",
    `The disk of ${root} has ${shown(free)} free, and saving the state needs ${shown(needed)}. Make room, and run the same command again.`,
  );
}

function newestWholeCopy(files: StateFiles): WholeCopy | undefined {
  const newestFirst = (folder: string, name: RegExp): string[] =>
    entries(folder)
      .filter((file) => name.test(file))
      .sort()
      .reverse();
  const sources = [
    [files.aside("whole")],
    [`${files.state}.bak`],
    newestFirst(files.folder("history"), /\.checkpoint\.json(\.gz)?$/),
    newestFirst(files.folder("backups"), /\.json(\.gz)?$/),
  ];
  const timeOf = ({ savedAt }: WholeCopy): number => Date.parse(savedAt ?? "") || 0;
  return sources
    .flatMap((candidates) => firstWhole(candidates, files.stack) ?? [])
    .sort((a, b) => timeOf(b) - timeOf(a))[0];
}

function firstWhole(candidates: readonly string[], stack: string): WholeCopy | undefined {
  for (const file of candidates.filter((it) => existsSync(it))) {
    const checkpoint = readCheckpoint(file);
    // A renamed stack's older copies are of no use under its new name.
    if (checkpoint?.stack.split("/").at(-1) !== stack) continue;
    const { manifest, resources = [] } = checkpoint.latest ?? {};
    return { file, savedAt: manifest?.time, resources: resources.length };
  }
  return undefined;
}

function unreadable(files: readonly string[]): Repair[] {
  const isUnreadable = (file: string): boolean => {
    try {
      const age = Math.abs(Date.now() - statSync(file).mtimeMs);
      return age > settlingMs && readJson(file) === undefined;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
  };
  return files.filter(isUnreadable).map((file) => ({ file, action: "deleted" }));
}

function entries(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).map((name) => path.join(folder, name)) : [];
}
