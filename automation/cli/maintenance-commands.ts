// The commands of day two.
import type { Command } from "commander";
import type { ClusterManager } from "../cluster-manager";
import type { MaintenanceResult } from "../operations/maintenance";
import { withManager } from "./session";
import { type CommonFlags, confirm, forceFlag, print, subcommand } from "./shared";
import { notCleanedLines, planLines } from "./text";

interface Flags extends CommonFlags {
  readonly to?: string;
  readonly trustNewKeys?: boolean;
  readonly without?: string[];
}

const trustFlag = ["--trust-new-keys", "pin the SSH keys that wiped hosts present now"] as const;

export function defineMaintenanceCommands(program: Command): void {
  const define = (syntax: string, summary: string, example: string): Command =>
    subcommand(program, syntax, { summary, example, cluster: "required", changes: true });

  define(
    "upgrade",
    "Move to a newer k3s: servers in turn, then workers, each drained",
    "upgrade --cluster farm --to v1.35",
  )
    .option("--to <version>", "a release or a channel (default: the cluster's channel)")
    .option(...forceFlag)
    .action((flags: Flags) =>
      run(flags, "drain and restart every node in turn", (it) => it.upgrade(flags)),
    );

  define(
    "repair [names...]",
    "Reinstall what is missing on nodes and restart k3s; by default, where status finds a problem",
    "repair barn --cluster farm",
  )
    .option(...trustFlag)
    .action((names: string[], flags: Flags) =>
      run(flags, undefined, (it) => it.repair({ ...flags, names })),
    );

  define(
    "replace <name>",
    "Drain a node and swap its machine for a new one",
    "replace batch-2 --cluster farm",
  )
    .option(...forceFlag)
    .action((name: string, flags: Flags) =>
      run(flags, `delete the machine of ${name} with its disk`, (it) =>
        it.replace({ ...flags, name }),
      ),
    );

  subcommand(program, "backup [file]", {
    summary: "Save the datastore and the token to one archive, which is a secret",
    example: "backup farm.tar.gz --cluster farm",
    cluster: "required",
  }).action(async (file: string | undefined, flags: Flags) => {
    const result = await withManager(flags, (it) => it.backup({ cluster: flags.cluster, file }));
    print(flags, result, `Saved ${result.file} (${result.bytes} bytes) from ${result.node}.`);
  });

  define(
    "restore [file]",
    "Bring the cluster back from a backup or, without one, from a lost quorum",
    "restore farm.tar.gz --cluster farm",
  )
    .option("--without <names...>", "nodes that are gone for good")
    .option(...trustFlag)
    .action((file: string | undefined, flags: Flags) =>
      run(flags, `stop every pod, and start over from ${file ?? "one server's data"}`, (it) =>
        it.restore({ ...flags, file }),
      ),
    );

  define(
    "rotate-token",
    "Replace the servers' and the workers' tokens, restarting each node in turn",
    "rotate-token --cluster farm",
  ).action((flags: Flags) =>
    run(flags, "end the old tokens, and restart every node in turn", (it) => it.rotateToken(flags)),
  );

  define(
    "rotate-certs",
    "Renew the certificates and the stored kubeconfig, restarting each node in turn",
    "rotate-certs --cluster farm",
  ).action((flags: Flags) => run(flags, undefined, (it) => it.rotateCerts(flags)));
}

/** @param harm what to ask about first, if anything */
async function run(
  flags: Flags,
  harm: string | undefined,
  work: (manager: ClusterManager) => Promise<MaintenanceResult>,
): Promise<void> {
  if (harm) await confirm(flags, harm);
  const result = await withManager(flags, work);
  const { plan, dryRun, k3sVersion } = result;
  const done = `Done: ${plan.map(({ node }) => node).join(", ")} (k3s ${k3sVersion}).`;
  const lines = plan.length === 0 ? ["There is nothing to do."] : dryRun ? planLines(plan) : [done];
  print(flags, result, ...lines, ...notCleanedLines(result.notCleaned));
}
