import { K3spanError } from "../errors";
import { RemoteShell } from "../host/runner";
import { scriptResult } from "../host/script";
import { retryFor } from "../retries";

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

  const newBoot = async (): Promise<string> => {
    const now = scriptResult(await shell.run("fixes", "look", { timeLimit: 20 }), "boot") ?? boot;
    if (now === boot) throw new Error("It has not gone down yet.");
    return now;
  };
  return retryFor({ seconds: rebootLimit, pauseMs: 3000 }, newBoot).catch(() => {
    throw new K3spanError(
      "unreachable",
      `node ${shell.node}: not back ${rebootLimit}s after its reboot. Look at its console.`,
    );
  });
}
