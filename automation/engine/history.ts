// A self-managed backend keeps a copy of the state for each update, and never deletes one.
import { withStore } from "./stores";

export const keptUpdates = 10;
/** An update's entry says who did what, and is small beside its copy of the state. */
export const keptEntries = 500;

/** What is read of an entry of `pulumi stack history`. */
export interface StoredUpdate {
  readonly kind: string;
  readonly message: string;
  readonly startTime: string;
  readonly endTime?: string;
  readonly result?: string;
  readonly environment?: Readonly<Record<string, string>>;
}

interface PruneOptions {
  readonly keep?: number;
  /** How many updates keep their entry, if more than keep their copy of the state. */
  readonly entries?: number;
  readonly dryRun?: boolean;
}

/** Pulumi's backups would be a second copy of each update in its history. */
export const withoutBackups = {
  PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS:
    process.env.PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS ?? "true",
};

export interface PrunedStack {
  readonly stack: string;
  /** How many updates left its history. */
  readonly updates: number;
  /** How many of the backups that plain `pulumi` makes were deleted. */
  readonly backups: number;
}

/**
 * Deletes all but the last `keep` updates of each stack.
 * @param env Pulumi's
 */
export function pruneStacks(
  env: NodeJS.ProcessEnv,
  stacks: readonly string[],
  { keep = keptUpdates, entries = keep, dryRun = false }: PruneOptions = {},
): Promise<PrunedStack[]> {
  return withStore(env, async (store) => {
    async function prune(kind: string, stack: string): Promise<number> {
      const folder = `.pulumi/${kind}/k3span/${stack}/`;
      const names = await store.list(folder);
      const times = [...new Set(names.map(timeOf))].filter(Boolean).sort();
      const [old, oldest] = [new Set(times.slice(0, -keep)), new Set(times.slice(0, -entries))];
      const outdated = names.filter((name) => (isEntry(name) ? oldest : old).has(timeOf(name)));
      if (!dryRun) await store.delete(outdated.map((name) => folder + name));
      return kind === "history" ? oldest.size : old.size;
    }
    const pruned: PrunedStack[] = [];
    for (const stack of stacks) {
      const updates = await prune("history", stack);
      pruned.push({ stack, updates, backups: await prune("backups", stack) });
    }
    return pruned;
  });
}

function isEntry(name: string): boolean {
  return /\d{19}\.history\./.test(name);
}

/** Each of an update's files has its time in its name. */
function timeOf(name: string): string {
  return /[-.](\d{19})\.[a-z.]+$/.exec(name)?.[1] ?? "";
}
