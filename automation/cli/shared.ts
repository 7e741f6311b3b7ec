// What all commands have in common.
import { createInterface } from "node:readline/promises";
import { type Command, InvalidArgumentError } from "commander";
import { K3spanError } from "../../core/errors";
import { resolveUserPath } from "../../core/paths";
import { withoutUndefined } from "../../core/objects";
import type { ForeignOptions, WhichCluster } from "../operations/cluster/find-cluster";
import { withManager } from "./session";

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

export const dryRunFlag = ["--dry-run", "say what would change, and change nothing"] as const;

interface Usage {
  readonly summary: string;
  readonly example: string;
  /** Where it is `required`, the default cluster stands in for the flag. */
  readonly cluster: "required" | "optional" | "none";
  readonly changes?: boolean;
}

export function subcommand(program: Command, syntax: string, usage: Usage): Command {
  const command = program.command(syntax).description(usage.summary);
  if (usage.cluster === "optional")
    command.option("--cluster <name>", "the cluster, which is its stack");
  if (usage.cluster === "required") {
    command
      .option(
        "--cluster <name>",
        "the cluster (default: $K3SPAN_CLUSTER, the selected stack, or the backend's only one)",
      )
      .hook("preAction", fillInCluster);
  }
  command
    .option("--dir <folder>", "the project folder")
    .option("--org <name>", "the Pulumi Cloud organization (default: your login's)")
    .option("--json", "print the result as JSON")
    .addHelpText("after", `\nExample:\n  k3span ${usage.example}`);
  if (!usage.changes) return command;
  return command
    .option(...dryRunFlag)
    .option("-y, --yes", "ask no question")
    .option(
      "--lock-timeout <seconds>",
      "how long to wait for another caller (default: 600)",
      seconds,
    )
    .option("--parallel <steps>", "how many steps may run at once (default: 32)", steps);
}

const sources = {
  K3SPAN_CLUSTER: "from K3SPAN_CLUSTER",
  "selected-stack": "the selected stack",
  "only-cluster": "the backend's only one",
};

async function fillInCluster(command: Command): Promise<void> {
  const flags = command.opts<Partial<CommonFlags> & MasterFlags>();
  if (flags.cluster !== undefined || flags.masterIp) return;
  // A script must not hit whichever cluster happens to be the default.
  if (flags.yes && !flags.dryRun) {
    throw new K3spanError(
      "invalid-input",
      `With --yes, ${command.name()} takes no default cluster. Name it with --cluster.`,
    );
  }
  const { cluster, source } = await withManager(flags, (it) => it.defaultCluster());
  console.error(`Using cluster ${cluster}, ${sources[source]}.`);
  command.setOptionValue("cluster", cluster);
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
  const { cluster } = flags;
  const subject =
    !cluster || action.includes(`cluster ${cluster} `) ? "This" : `On cluster ${cluster}, this`;
  if (!process.stdin.isTTY) {
    const needed = cluster ? `--yes, with --cluster ${cluster},` : "--yes";
    throw new K3spanError(
      "invalid-input",
      `${subject} would ${action}. Add ${needed} to go ahead.`,
    );
  }
  const lines = await preview?.();
  if (lines?.length === 0) return;
  if (lines) console.error(lines.join("\n"));
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question(`${subject} will ${action}. Go ahead? [y/N] `)
    .catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new K3spanError("refused", "Nothing was changed.");
}
