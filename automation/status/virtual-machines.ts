// libvirt's machines are Commands, which a refresh never asks about. Their own scripts do.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type ScriptName, scriptPath } from "../../core/clouds/libvirt/script";
import { K3spanError, messageOf } from "../../core/errors";
import { scriptCommand, scriptData, scriptFileInput, scriptResult } from "../../core/host/script";
import type { Context } from "../context";
import { commandInputs } from "../engine/node-shell";
import type { StackState } from "../engine/state";

type Caller = Pick<Context, "env" | "signal" | "report">;

/** Those of `nodes` whose hypervisor answers, and no longer has their domain. */
export function deletedDomains(
  context: Caller,
  state: StackState,
  nodes: readonly string[],
): Promise<string[]> {
  return thoseFound(context, state, nodes, "claim", "gone");
}

/** Those of `nodes` whose domain exists and does not run: it is shut off, paused or crashed. */
export function stoppedDomains(
  context: Caller,
  state: StackState,
  nodes: readonly string[],
): Promise<string[]> {
  return thoseFound(context, state, nodes, "power", "stopped");
}

/** Starts each domain that does not run, and does not wait for its guest to boot. */
export async function startDomains(
  context: Caller,
  state: StackState,
  nodes: readonly string[],
): Promise<void> {
  const failures: string[] = [];
  // In turn, since two machines may both find their network down.
  for (const node of nodes) {
    await runScript(context, state, node, "power", "start").catch((error: unknown) => {
      context.signal?.throwIfAborted();
      failures.push(`The machine of node ${node} could not be started: ${reasonOf(error)}`);
    });
  }
  if (failures.length > 0) throw new K3spanError("update-failed", failures.join("\n"));
}

async function thoseFound(
  context: Caller,
  state: StackState,
  nodes: readonly string[],
  script: ScriptName,
  result: string,
): Promise<string[]> {
  const isFound = async (node: string): Promise<boolean> => {
    try {
      const output = await runScript(context, state, node, script, "look");
      return scriptResult(output, result) !== undefined;
    } catch (error) {
      const step = `its hypervisor could not be asked: ${reasonOf(error)}`;
      context.report({ node, step, state: "warning" });
      return false;
    }
  };
  const found = await Promise.all(nodes.map(isFound));
  return nodes.filter((_, index) => found[index]);
}

/** Today's script with the stored data, as a claim may hold an older one. Passes over other kinds of node. */
async function runScript(
  { env, signal }: Caller,
  state: StackState,
  node: string,
  script: ScriptName,
  action: string,
): Promise<string> {
  const claim = state.partOf(node, "claim");
  if (!claim) return "";
  const input = scriptFileInput(scriptPath(script), scriptData(commandInputs(claim).stdin));
  const options = { env: { ...process.env, ...env }, signal };
  const run = promisify(execFile)("sh", ["-c", scriptCommand(action)], options);
  run.child.stdin?.end(input);
  return (await run).stdout;
}

function reasonOf(error: unknown): string {
  return (error as { stderr?: string }).stderr?.trim() || messageOf(error);
}
