// Runs a command of Pulumi's that writes the state, in a session of its own:
// `supervisor.js ORDERS PULUMI ARGS…`. It outlives a caller that is killed, so that the lock is freed
// and no new machine is forgotten.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import path from "node:path";
import { StateFiles } from "../../core/state/state-files";
import { LockNote } from "./lock-note";

export interface SupervisorOrders {
  /**
   * For an update: when stdin ends, because the caller gave up or was killed, it gets one SIGINT,
   * and then finishes the steps under way and saves them. Other commands run to their end.
   */
  readonly isUpdate?: boolean;
  /** The file in which to note that the update has the lock. */
  readonly lockNote?: string;
  /** The stack of a file backend whose last whole state to keep. */
  readonly guarded?: Pick<StateFiles, "root" | "stack">;
}

/** Pulumi prints this as soon as it has the lock. */
const heading = /^(Updating|Destroying|Refreshing) \(/m;

const [orders = "{}", command = "", ...args] = process.argv.slice(2);
const { isUpdate, lockNote, guarded } = JSON.parse(orders) as SupervisorOrders;
const caller = process.ppid;
const workDir = process.cwd();
const note = lockNote === undefined ? undefined : new LockNote(lockNote);
const keepLastState = guarded && new StateFiles(guarded.root, guarded.stack).guard();
const startedAt = Date.now();
// The Kubernetes provider leaves the admin's kubeconfig in the temp folder.
const temp = mkdtempSync(path.join(workDir, "temp-"));
const engine = spawn(command, args, { env: { ...process.env, TMPDIR: temp, TMP: temp } });

engine.stdout.on("data", function noteLock(chunk: Buffer) {
  if (!heading.test(chunk.toString())) return;
  engine.stdout.off("data", noteLock);
  try {
    note?.write(engine.pid ?? 0, startedAt);
  } catch {
    // A home that cannot be written stops no update. Its lock, if left, is for `unlock`.
  }
});
for (const name of ["stdout", "stderr"] as const) {
  // Relayed, since the engine would die of a closed pipe.
  process[name].on("error", () => undefined);
  engine[name].on("data", (chunk: Buffer) => process[name].write(chunk));
}
process.stdin.pipe(engine.stdin.on("error", () => undefined));
if (isUpdate) process.stdin.on("end", () => engine.kill("SIGINT"));
engine.on("error", (error) => {
  console.error(`error: ${error.message}`);
  process.exit(1);
});
engine.on("exit", (code) => {
  process.exitCode = code ?? 1;
  process.stdin.destroy();
  keepLastState?.();
  // One that failed may also have failed to free the lock.
  if (code === 0) note?.drop(engine.pid ?? 0);
  rmSync(process.ppid === caller ? temp : workDir, { recursive: true, force: true });
  // The plugins of a killed engine hold its pipes open.
  setTimeout(() => process.exit(), 1000).unref();
});
