// The commands that look after nodes' hosts.
import type { Command } from "commander";
import type { ClusterManager } from "../cluster-manager";
import type { HostTaskResult } from "../operations/maintenance/host-tasks";
import { withManager } from "./session";
import { type CommonFlags, confirm, forceFlag, print, subcommand } from "./shared";
import { previewLines, skippedLines } from "./text";

interface Flags extends CommonFlags {
  readonly rebootOnly?: boolean;
  readonly sshKey?: string;
}

export function defineHostCommands(program: Command): void {
  const define = (syntax: string, summary: string, example: string): Command =>
    subcommand(program, syntax, { summary, example, cluster: "required", changes: true });

  define(
    "drain <names...>",
    "Empty nodes, and keep them out of service",
    "drain barn --cluster farm",
  )
    .option(...forceFlag)
    .action((names: string[], flags: Flags) =>
      runTask(flags, { done: "In maintenance" }, (it, dryRun) =>
        it.drain({ ...flags, names, dryRun }),
      ),
    );

  define(
    "uncordon <names...>",
    "Put nodes back into service",
    "uncordon barn --cluster farm",
  ).action((names: string[], flags: Flags) =>
    runTask(flags, { done: "Back in service" }, (it, dryRun) =>
      it.uncordon({ ...flags, names, dryRun }),
    ),
  );

  define(
    "patch [names...]",
    "Update the hosts' packages, and reboot where that takes one: servers in turn, then workers, each drained",
    "patch --cluster farm",
  )
    .option(
      "--reboot-only",
      "update nothing, and reboot the named nodes, or else those that need it",
    )
    .option(...forceFlag)
    .action((names: string[], flags: Flags) => {
      const harm = `drain ${names.join(", ") || "nodes"} in turn, and may reboot them`;
      return runTask(flags, { harm, done: "Patched", again: "k3span patch NODE" }, (it, dryRun) =>
        it.patch({ ...flags, names, dryRun }),
      );
    });

  define(
    "rotate-ssh-key",
    "Let a new SSH key in on every host, store it, and remove the old one",
    "rotate-ssh-key --cluster farm --ssh-key ~/.ssh/farm-2",
  )
    .requiredOption("--ssh-key <path>", "the new private key's file")
    .action((flags: Flags) => {
      const words = {
        harm: "remove the old SSH key from every host",
        done: "On the new key",
        again: "k3span rotate-ssh-key",
      };
      return runTask(flags, words, (it, dryRun) =>
        it.rotateSshKey({ cluster: flags.cluster, keyPath: flags.sshKey, dryRun }),
      );
    });
}

interface Words {
  /** What to ask about first, if anything. */
  readonly harm?: string;
  /** Goes before the names of the nodes. */
  readonly done: string;
  /** The command for a node that was passed over, if there is one. */
  readonly again?: string;
}

export async function runTask(
  flags: CommonFlags,
  { harm, done, again }: Words,
  work: (manager: ClusterManager, dryRun: boolean) => Promise<HostTaskResult>,
): Promise<void> {
  const call = (dryRun = false): Promise<HostTaskResult> =>
    withManager(flags, (it) => work(it, dryRun));
  if (harm) await confirm(flags, harm, async () => previewLines(await call(true)));
  const result = await call(flags.dryRun);

  const { plan, skipped, dryRun } = result;
  const nodes = plan
    .map(({ node }) => node)
    .filter((name) => !skipped.some(({ node }) => node === name));
  const lines = dryRun
    ? previewLines(result)
    : [
        ...(nodes.length > 0 ? [`${done}: ${nodes.join(", ")}.`] : []),
        ...skippedLines(skipped, again ?? false),
      ];
  print(flags, result, ...(lines.length > 0 ? lines : ["There is nothing to do."]));
}
