import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../errors";
import { RemoteShell } from "../host/runner";
import { scriptResult } from "../host/script";

const rebootLimit = 600;

/** Applies the preflight's fixes, and waits out the reboot that some need. */
export async function fixHost(shell: RemoteShell): Promise<void> {
  await awaitReboot(shell, await shell.run("fixes", "apply"));
}

/**
 * Gives the id of the new boot, if a reboot has begun.
 * @param stdout of the script that may have begun one
 */
export async function awaitReboot(shell: RemoteShell, stdout: string): Promise<string | undefined> {
  const boot = scriptResult(stdout, "rebooting");
  if (boot === undefined) return undefined;

  const deadline = Date.now() + rebootLimit * 1000;
  while (Date.now() < deadline) {
    await sleep(3000);
    const now = await shell.run("fixes", "look", { timeLimit: 20 }).catch(() => "");
    if ((scriptResult(now, "boot") ?? boot) !== boot) return scriptResult(now, "boot");
  }
  throw new K3spanError(
    "unreachable",
    `node ${shell.node}: not back ${rebootLimit}s after its reboot. Look at its console.`,
  );
}
