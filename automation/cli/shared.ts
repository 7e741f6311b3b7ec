// What all commands have in common.
import { createInterface } from "node:readline/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import { K3spanError } from "../../core/errors";
import { resolveUserPath } from "../../core/paths";
import { withoutUndefined } from "../../core/objects";
import type { ForeignOptions, WhichCluster } from "../operations/cluster/find-cluster";

export interface CommonFlags {
  readonly cluster: string;
  readonly dir?: string;
  readonly org?: string;
  readonly json?: boolean;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly force?: boolean;
  readonly lockTimeout?: number;
  readonly parallel?: number;
}

export const forceFlag = [
  "--force",
  "pass over disruption budgets, and over hosts that are gone for good",
] as const;

interface Usage {
  readonly summary: string;
  readonly example: string;
  readonly cluster: "required" | "optional" | "none";
  readonly changes?: boolean;
}

export function subcommand(program: Command, syntax: string, usage: Usage): Command {
  const command = program.command(syntax).description(usage.summary);
  if (usage.cluster !== "none") {
    const option = new Option("--cluster <name>", "the cluster, which is its stack");
    command.addOption(option.makeOptionMandatory(usage.cluster === "required"));
  }
  command
    .option("--dir <folder>", "the project folder")
    .option("--org <name>", "the Pulumi Cloud organization (default: your login's)")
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
    )
    .option("--parallel <steps>", "how many steps may run at once (default: 32)", steps);
}

/** For a flag that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Expected 1 or more.");
  return Number(text);
}

function steps(text: string): number {
  if (!/^[1-9]\d{0,2}$/.test(text)) throw new InvalidArgumentError("Expected 1 to 999.");
  return Number(text);
}

function seconds(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Expected a number of seconds.");
  return Number(text);
}

export interface MasterFlags {
  readonly masterIp?: string;
  readonly masterSshUser?: string;
  readonly masterSshPort?: string;
  readonly masterSshKey?: string;
}

export function withMasterFlags(command: Command): Command {
  return command
    .option("--master-ip <address>", "find the cluster by a server's address")
    .option("--master-ssh-user <user>", "a login on that server, if k3span did not build it")
    .option("--master-ssh-port <port>", "(default: 22)")
    .option("--master-ssh-key <path>", "a private key file (default: the SSH agent)");
}

export function masterOptions(flags: MasterFlags): WhichCluster & ForeignOptions {
  const login = {
    user: flags.masterSshUser,
    port: flags.masterSshPort,
    keyPath: absolute(flags.masterSshKey),
  };
  const masterSsh = Object.values(login).some(Boolean) ? withoutUndefined(login) : undefined;
  return withoutUndefined({ masterIp: flags.masterIp, masterSsh });
}

/** A path in a flag starts at the current folder, wherever the command's file is. */
export function absolute(typed: string | undefined): string | undefined {
  return typed && resolveUserPath(process.cwd(), typed);
}

export function print(flags: Pick<CommonFlags, "json">, result: object, ...lines: string[]): void {
  console.log(flags.json ? JSON.stringify(result, null, 2) : lines.join("\n"));
}

/**
 * Asks on a terminal. Anywhere else, only --yes will do.
 * @param preview gives the lines to show before the question. With none, nothing is asked
 */
export async function confirm(
  flags: CommonFlags,
  action: string,
  preview?: () => string[] | Promise<string[]>,
): Promise<void> {
  if (flags.yes || flags.dryRun) return;
  if (!process.stdin.isTTY)
    throw new K3spanError("invalid-input", `This would ${action}. Add --yes to go ahead.`);
  const lines = await preview?.();
  if (lines?.length === 0) return;
  if (lines) console.error(lines.join("\n"));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`This will ${action}. Go ahead? [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new K3spanError("refused", "Nothing was changed.");
}
