// What all commands have in common.
import { createInterface } from "node:readline/promises";
import { type Command, InvalidArgumentError } from "commander";
import { K3spanError } from "../../core/errors";
import type { ClusterManager } from "../cluster-manager";
import type { Progress } from "../context";

export interface CommonFlags {
  readonly cluster: string;
  readonly dir?: string;
  readonly json?: boolean;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly lockTimeout?: number;
}

interface Usage {
  readonly summary: string;
  readonly example: string;
  readonly cluster: "required" | "optional";
  readonly changes?: boolean;
}

export function subcommand(program: Command, syntax: string, usage: Usage): Command {
  const command = program.command(syntax).description(usage.summary);
  command[usage.cluster === "required" ? "requiredOption" : "option"](
    "--cluster <name>",
    "the cluster, which is its stack",
  )
    .option("--dir <folder>", "the project folder")
    .option("--json", "print the result as JSON")
    .addHelpText("after", `\nExample:\n  k3span ${usage.example}`);
  if (!usage.changes) return command;
  return command
    .option("--dry-run", "say what would change, and change nothing")
    .option("-y, --yes", "ask no question")
    .option(
      "--lock-timeout <seconds>",
      "how long to wait for another caller (default: 600)",
      seconds,
    );
}

function seconds(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a number of seconds.");
  return Number(text);
}

export async function managerFor({
  dir,
  lockTimeout,
}: Omit<CommonFlags, "cluster">): Promise<ClusterManager> {
  // Pulumi's SDK takes a second to load, which --help should not wait for.
  const { ClusterManager } = await import("../cluster-manager.js");
  return new ClusterManager({ dir, lockTimeout, onProgress: showProgress });
}

function showProgress({ node, step, state }: Progress): void {
  const subject = node ? `${node}: ` : "";
  if (state === "warning") console.error(`warning: ${subject}${step}`);
  else if (state !== "done")
    console.error(`${subject}${step}${state === "failed" ? " failed" : "…"}`);
}

export function print(flags: Pick<CommonFlags, "json">, result: object, ...lines: string[]): void {
  console.log(flags.json ? JSON.stringify(result, null, 2) : lines.join("\n"));
}

/** Asks on a terminal. Anywhere else, only --yes will do. */
export async function confirm(flags: CommonFlags, action: string): Promise<void> {
  if (flags.yes || flags.dryRun) return;
  if (!process.stdin.isTTY)
    throw new K3spanError("invalid-input", `This would ${action}. Add --yes to go ahead.`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`This will ${action}. Go ahead? [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new K3spanError("refused", "Nothing was changed.");
}
