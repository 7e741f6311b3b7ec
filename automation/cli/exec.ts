import type { Command } from "commander";
import { K3spanError } from "../../core/errors";
import type { ExecOptions, NodeRun } from "../operations/inspect/exec";
import { withManager } from "./session";
import { type CommonFlags, dryRunFlag, print, subcommand, wholeNumber } from "./shared";

type Flags = CommonFlags & Pick<ExecOptions, "role" | "group" | "timeout">;

export function defineExec(program: Command): void {
  subcommand(program, "exec [words...]", {
    summary: "Run a command on many nodes at once; exits 1 unless it gave 0 on all",
    example: "exec --cluster farm --role worker -- df -h /",
    cluster: "required",
  })
    .usage("[options] [nodes...] -- <command...>")
    .option("--role <role>", "only on master, ha, server (both) or worker nodes")
    .option("--group <name>", "only on this group's nodes")
    .option("--timeout <seconds>", "for each node; 0 is no limit (default: 600)")
    .option("--parallel <nodes>", "on how many at once (default: 32)", wholeNumber)
    .option(...dryRunFlag)
    .action((words: string[], flags: Flags) => exec(splitAtDashes(program, words), flags));
}

/** Commander drops the `--`, so only the words as typed tell the nodes from the command. */
function splitAtDashes(program: Command, words: string[]): Pick<ExecOptions, "nodes" | "command"> {
  const { rawArgs } = program as Command & { rawArgs: string[] };
  const command = rawArgs.includes("--") ? rawArgs.slice(rawArgs.indexOf("--") + 1) : [];
  if (command.length === 0) {
    throw new K3spanError(
      "invalid-input",
      "Put the command after --, as in: k3span exec --role worker -- uptime",
    );
  }
  const nodes = words.slice(0, -command.length);
  // As with ssh itself, the words are joined and the remote shell reads them.
  return { nodes: nodes.length > 0 ? nodes : undefined, command: command.join(" ") };
}

async function exec(call: Pick<ExecOptions, "nodes" | "command">, flags: Flags): Promise<void> {
  const { cluster, role, group, timeout, dryRun } = flags;
  const onResult = flags.json ? undefined : show;
  const result = await withManager(flags, (it) =>
    it.exec({ ...call, cluster, role, group, timeout, dryRun, onResult }),
  );
  const failed = result.results.filter(({ exitCode }) => exitCode !== 0).map(({ node }) => node);
  const { length } = result.nodes;
  const ending = dryRun
    ? `Would run on ${result.nodes.join(", ")}.`
    : `Succeeded on ${length - failed.length} of ${length}.`;
  print(flags, result, failed.length > 0 ? `${ending} Failed: ${failed.join(", ")}.` : ending);
  if (!result.succeeded) process.exitCode = 1;
}

function show({ node, exitCode, stdout, stderr, truncated, error }: NodeRun): void {
  const prefixed = (text: string): string[] =>
    text ? text.split(/(?<=\n)/).map((line) => `${node} | ${line.replace(/\n?$/, "\n")}`) : [];
  process.stdout.write(prefixed(stdout).join(""));
  process.stderr.write(prefixed(stderr).join(""));
  const ending = error?.replace(`node ${node}: `, "") ?? `exit ${exitCode}`;
  console.log(`${node}: ${ending}${truncated ? " (its output was cut short)" : ""}`);
}
