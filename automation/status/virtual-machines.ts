// libvirt's machines are Commands, which a refresh never asks about. Their own script does.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { messageOf } from "../../core/errors";
import { scriptCommand, scriptResult } from "../../core/host/script";
import type { Context } from "../context";
import { commandInputs } from "../engine/node-shell";
import type { StackState } from "../engine/state";

/** Those of `nodes` whose hypervisor answers, and no longer has their domain. */
export async function deletedDomains(
  { env, signal, report }: Pick<Context, "env" | "signal" | "report">,
  state: StackState,
  nodes: readonly string[],
): Promise<string[]> {
  const isGone = async (node: string): Promise<boolean> => {
    const claim = state.partOf(node, "claim");
    if (!claim) return false;
    const options = { env: { ...process.env, ...env }, signal };
    const run = promisify(execFile)("sh", ["-c", scriptCommand("look")], options);
    run.child.stdin?.end(commandInputs(claim).stdin);
    try {
      return scriptResult((await run).stdout, "gone") !== undefined;
    } catch (error) {
      const reason = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
      report({ node, step: `its hypervisor could not be asked: ${reason}`, state: "warning" });
      return false;
    }
  };
  const gone = await Promise.all(nodes.map(isGone));
  return nodes.filter((_, index) => gone[index]);
}
