import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../errors";
import { scriptResult } from "../host/script";
import type { RemoteShell } from "../host/runner";

const rebootLimit = 600;

/** Applies the preflight's fixes, and waits out the reboot that some need. */
export async function fixHost(shell: RemoteShell): Promise<void> {
  const boot = scriptResult(await shell.run("fixes", "apply"), "rebooting");
  if (boot === undefined) return;
  const deadline = Date.now() + rebootLimit * 1000;
  while (Date.now() < deadline) {
    await sleep(3000);
    const now = await shell.run("fixes", "look", { timeLimit: 20 }).catch(() => "");
    if ((scriptResult(now, "boot") ?? boot) !== boot) return;
  }
  throw new K3spanError(
    "unreachable",
    `node ${shell.node}: not back ${rebootLimit}s after its reboot. Look at its console.`,
  );
}
