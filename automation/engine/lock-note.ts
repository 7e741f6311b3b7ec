// This machine's proof that a lock is its own. A lock names only a user, a host and a pid, and
// machines of one image share all three.
import {
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { hostname, uptime, userInfo } from "node:os";
import path from "node:path";
import { codeOf, putDurably } from "../../core/durable-file";
import { processStatus } from "../../core/process-status";

/** A process that has a stack's lock. */
export interface LockHolder {
  readonly user: string;
  readonly host: string;
  readonly pid: number;
  readonly since: string;
}

/** An engine that was seen to hold the lock. */
interface Noted {
  readonly host: string;
  readonly pid: number;
  /** It took the lock between these two times. */
  readonly startedAt: number;
  readonly heldAt: number;
  // The rest is known on Linux alone. It says where the pid means this process.
  readonly bootId: string | undefined;
  readonly pidNamespace: string | undefined;
  readonly startTicks: number | undefined;
}

/** ext4, XFS, Btrfs, ZFS and F2FS, which two kernels never have mounted at once. */
const localFileSystems = new Set([0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010]);

/** The note of one stack's lock. */
export class LockNote {
  constructor(readonly file: string) {}

  /** Call once the engine has the lock. */
  write(pid: number, startedAt: number): void {
    const noted: Noted = {
      host: hostname(),
      pid,
      startedAt,
      heldAt: Date.now(),
      ...whereThisRuns(),
      startTicks: processStatus(pid)?.startTicks,
    };
    mkdirSync(path.dirname(this.file), { recursive: true, mode: 0o700 });
    putDurably(this.file, (draft) => writeFileSync(draft, JSON.stringify(noted)));
  }

  /** Leaves the note of a later holder. */
  drop(pid: number): void {
    if (this.read()?.pid === pid) rmSync(this.file, { force: true });
  }

  /** Undefined where nothing can be proved, as for a process of another machine or container. */
  isRunning(holder: LockHolder): boolean | undefined {
    const noted = this.read();
    if (!noted || !isNoted(holder, noted)) return isPulumiHere(holder) || undefined;
    const { bootId, pidNamespace } = whereThisRuns();
    if (noted.bootId !== bootId) {
      const isBeforeBoot = noted.heldAt < Date.now() - uptime() * 1000;
      const { type } = statfsSync(path.dirname(this.file));
      return isBeforeBoot && localFileSystems.has(type) ? false : undefined;
    }
    if (noted.pidNamespace !== pidNamespace) return undefined;
    return isAlive(noted.pid) && processStatus(noted.pid)?.startTicks === noted.startTicks;
  }

  /**
   * Runs `clear` in one of the callers that found the lock stale, and says whether in this one.
   * Pulumi can only clear all locks, so a second would take the first one's new lock away.
   */
  async clearOnce(clear: () => Promise<void>): Promise<boolean> {
    const claimed = `${this.file}.claimed`;
    try {
      renameSync(this.file, claimed);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
    try {
      await clear();
    } catch (error) {
      if (!existsSync(this.file)) renameSync(claimed, this.file);
      throw error;
    } finally {
      rmSync(claimed, { force: true });
    }
    return true;
  }

  private read(): Noted | undefined {
    return unlessItFails(() => JSON.parse(readFileSync(this.file, "utf8")) as Noted);
  }
}

/** No other lock can date from while the noted engine had its own. Pulumi gives whole seconds. */
function isNoted({ host, pid, since }: LockHolder, noted: Noted): boolean {
  const takenAt = Date.parse(since);
  const isInTime = takenAt > noted.startedAt - 1000 && takenAt <= noted.heldAt;
  return host === noted.host && pid === noted.pid && isInTime;
}

/** Plain `pulumi` leaves no note. */
function isPulumiHere({ user, host, pid }: LockHolder): boolean {
  if (host !== hostname() || user !== userInfo().username) return false;
  return isAlive(pid) && (processStatus(pid)?.name.includes("pulumi") ?? true);
}

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
  // In a container with no init, the dead stay on as zombies.
  return !processStatus(pid)?.isZombie;
}

function whereThisRuns(): Pick<Noted, "bootId" | "pidNamespace"> {
  return {
    bootId: unlessItFails(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()),
    pidNamespace: unlessItFails(() => readlinkSync("/proc/self/ns/pid")),
  };
}

function unlessItFails<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
