// Waiting for a stack's lock, and clearing one whose holder died on this machine.
import { mkdirSync, readFileSync, statSync } from "node:fs";
import { hostname, tmpdir, userInfo } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError, messageOf } from "../../core/errors";
import { digest } from "../../core/records";
import { manifestStackName } from "../../core/stack/names";
import type { Context } from "../context";

/** A process that has a stack's lock. */
export interface LockHolder {
  readonly user: string;
  readonly host: string;
  readonly pid: number;
  readonly since: string;
}

const contention = [
  /the stack is currently locked by/,
  /\[409\] Conflict: Another update is currently in progress/,
  // A lock that went away between being listed and being read.
  /\.pulumi\/locks\/.*(NotFound|no such file)/,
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

/** Undefined for a process of another machine or user, of which nothing can be told from here. */
export function isRunning({ user, host, pid }: LockHolder): boolean | undefined {
  if (host !== hostname() || user !== userInfo().username) return undefined;
  try {
    process.kill(pid, 0);
    // In a container with no init, the dead stay on as zombies.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Repeats `attempt` for as long as another caller holds the stack, up to the time limit. */
export async function whenUnlocked<T>(
  { lockTimeout, report, signal }: Pick<Context, "lockTimeout" | "report" | "signal">,
  stack: string,
  { attempt, unlock }: { attempt: () => Promise<T>; unlock: () => Promise<void> },
): Promise<T> {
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
      if (mayClear(`${stack} ${who}`)) {
        report({
          step: `Cleared the lock on ${stack} of ${who}, which is dead.`,
          state: "warning",
        });
        await unlock();
        continue;
      }
    }
    if (Date.now() >= deadline) {
      throw new K3spanError(
        "busy",
        `${stack} is locked by ${who}. Try again later; if that process is dead, run "k3span unlock --cluster ${stack.split(manifestStackName("", ""))[0]}".`,
      );
    }
    if (who !== lastSeen)
      report({ step: `Waiting for the lock on ${stack}, held by ${who}.`, state: "output" });
    lastSeen = who;
    // Watching a process is cheaper than asking Pulumi again.
    while (holders.some(isRunning) && Date.now() < deadline) await sleep(200, null, { signal });
    // Two callers that take the lock at one moment both lose it.
    await sleep(Math.random() * 3000, null, { signal });
  }
}

/**
 * Picks one of the callers that found the same stale lock: Pulumi can only clear all locks, so a
 * second would take the first one's new lock away. Another is picked each minute, in case it died.
 */
function mayClear(lock: string): boolean {
  const marker = path.join(tmpdir(), `k3span-stale-lock-${digest(lock).slice(0, 16)}`);
  const claim = (folder: string): boolean => mkdirSync(folder, { recursive: true }) !== undefined;
  if (claim(marker)) return true;
  const minutes = Math.floor((Date.now() - statSync(marker).mtimeMs) / 60_000);
  return minutes > 0 && claim(`${marker}-${minutes}`);
}
