// Waiting for a stack's lock, and clearing one that is proved to be of a dead process of this machine.
import { hostname } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError, messageOf } from "../../core/errors";
import { digest } from "../../core/objects";
import { manifestStackName } from "../../core/state/names";
import type { Context } from "../context";
import { type LockHolder, LockNote } from "./lock-note";

/** How Pulumi Cloud says that a stack is locked. */
export const cloudConflict = "[409] Conflict: Another update is currently in progress";

const contention = [
  /the stack is currently locked by/,
  /\[409\] Conflict: Another update is currently in progress/,
  // A lock that went away between being listed and being read.
  /\.pulumi\/locks\/.*(NotFound|no such file)/,
  // One that was listed while it was being written. Pulumi says where any other JSON was.
  /^error: (could not create stack: )?unexpected end of JSON input$/m,
  // Two first callers making PostgreSQL's table.
  /failed to create table.*(duplicate key|already exists)/,
];

/** Who Pulumi says is in the way, if that is why it failed. Pulumi Cloud names no one. */
export function lockHolders(error: unknown): LockHolder[] | undefined {
  const output = messageOf(error);
  if (error instanceof K3spanError || !contention.some((it) => it.test(output))) return undefined;
  const lines = new Set(output.match(/(?<=: created by ).* \(pid \d+\) at \S+/g));
  return [...lines].map((line) => {
    const [, user = "", host = "", pid, since = ""] =
      /^(.*)@(.*) \(pid (\d+)\) at (.*)/.exec(line) ?? [];
    return { user, host, pid: Number(pid), since };
  });
}

export function describeHolders(holders: readonly LockHolder[]): string {
  const each = holders.map(
    ({ user, host, pid, since }) => `${user}@${host} (pid ${pid}, since ${since})`,
  );
  return each.join(" and ") || "another update";
}

export function lockNoteOf(
  { home, backend }: Pick<Context, "home" | "backend">,
  stack: string,
): LockNote {
  const name = digest(`${backend.env.PULUMI_BACKEND_URL} ${stack}`).slice(0, 32);
  return new LockNote(path.join(home, "locks", name));
}

/** The cluster that a stack holds, or holds a manifest set for. */
export function clusterOfStack(stack: string): string {
  return stack.split(manifestStackName("", ""))[0] ?? stack;
}

/** Repeats `attempt` for as long as another caller holds the stack, up to the time limit. */
export async function whenUnlocked<T>(
  context: Pick<Context, "home" | "backend" | "lockTimeout" | "report" | "signal">,
  stack: string,
  { attempt, unlock }: { attempt: () => Promise<T>; unlock: () => Promise<void> },
): Promise<T> {
  const { lockTimeout, report, signal } = context;
  const note = lockNoteOf(context, stack);
  const isRunning = (holder: LockHolder): boolean | undefined => note.isRunning(holder);
  const advice = `if that process is dead, run "k3span unlock --cluster ${clusterOfStack(stack)}".`;
  const deadline = Date.now() + lockTimeout * 1000;
  let [foundDead, lastSeen] = ["", ""];
  for (;;) {
    let holders: LockHolder[] | undefined;
    try {
      return await attempt();
    } catch (error) {
      holders = lockHolders(error);
      if (!holders) throw error;
    }
    const who = describeHolders(holders);
    if (holders.length > 0 && holders.every((holder) => isRunning(holder) === false)) {
      // A holder that has just finished looks dead too. Only a lock seen after its death is stale.
      if (foundDead !== who) {
        foundDead = who;
        continue;
      }
      if (await note.clearOnce(unlock)) {
        report({
          step: `Cleared the lock on ${stack} of ${who}, which is dead.`,
          state: "warning",
        });
        continue;
      }
    }
    if (Date.now() >= deadline) {
      throw new K3spanError("busy", `${stack} is locked by ${who}. Try again later; ${advice}`);
    }
    if (who !== lastSeen) {
      const isNamesake = holders.some((it) => it.host === hostname() && !isRunning(it));
      const doubt = isNamesake ? ` It may be on another machine of this name; ${advice}` : "";
      report({
        step: `Waiting for the lock on ${stack}, held by ${who}.${doubt}`,
        state: "output",
      });
    }
    lastSeen = who;
    // Watching a process is cheaper than asking Pulumi again.
    while (holders.some(isRunning) && Date.now() < deadline) await sleep(200, null, { signal });
    // Two callers that take the lock at one moment both lose it.
    await sleep(Math.random() * 3000, null, { signal });
  }
}
