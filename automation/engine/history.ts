// A self-managed backend keeps a copy of the state for each update, and never deletes one.
import { withStore } from "./stores";

export const keptUpdates = 10;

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
  { keep = keptUpdates, dryRun = false }: { keep?: number; dryRun?: boolean } = {},
): Promise<PrunedStack[]> {
  return withStore(env, async (store) => {
    async function prune(kind: string, stack: string): Promise<number> {
      const folder = `.pulumi/${kind}/k3span/${stack}/`;
      const names = await store.list(folder);
      const old = new Set([...new Set(names.map(timeOf))].filter(Boolean).sort().slice(0, -keep));
      const outdated = names.filter((name) => old.has(timeOf(name)));
      if (!dryRun) await store.delete(outdated.map((name) => folder + name));
      return old.size;
    }
    const pruned: PrunedStack[] = [];
    for (const stack of stacks) {
      const updates = await prune("history", stack);
      pruned.push({ stack, updates, backups: await prune("backups", stack) });
    }
    return pruned;
  });
}

/** Each of an update's files has its time in its name. */
function timeOf(name: string): string {
  return /[-.](\d{19})\.[a-z.]+$/.exec(name)?.[1] ?? "";
}
