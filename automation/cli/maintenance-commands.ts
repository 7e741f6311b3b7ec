// The commands of day two.
import type { Command } from "commander";
import { K3spanError, messageOf } from "../../core/errors";
import { resolveUserPath } from "../../core/paths";
import type { ClusterManager } from "../cluster-manager";
import type { MaintenanceResult } from "../operations/maintenance/maintenance";
import { withManager } from "./session";
import { type CommonFlags, confirm, forceFlag, print, subcommand } from "./shared";
import { notCleanedLines, previewLines, skippedLines } from "./text";

interface Flags extends CommonFlags {
  readonly allowDataLoss?: true | string[];
  readonly fromS3?: true | string;
  readonly to?: string;
  readonly tokenFile?: string;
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
      run(flags, "drain and restart every node in turn", (it, dryRun) =>
        it.upgrade({ ...flags, dryRun }),
      ),
    );

  define(
    "repair [names...]",
    "Reinstall what is missing on nodes and restart k3s; by default, where status finds a problem",
    "repair barn --cluster farm",
  )
    .option(...trustFlag)
    .action((names: string[], flags: Flags) =>
      run(flags, undefined, (it, dryRun) => it.repair({ ...flags, names, dryRun })),
    );

  define(
    "replace <name>",
    "Drain a node and swap its machine for a new one",
    "replace batch-2 --cluster farm",
  )
    .option(...forceFlag)
    .option("--allow-data-loss [claims...]", "let these claims, or all, go with the machine's disk")
    .action((name: string, flags: Flags) =>
      run(flags, `delete the machine of ${name} with its disk`, (it, dryRun) =>
        it.replace({ ...flags, name, dryRun }),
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
    "Bring the cluster back from a backup, a snapshot of k3s's, or a lost quorum",
    "restore farm.tar.gz --cluster farm",
  )
    .option("--from-s3 [name]", "one of k3s's snapshots in its bucket (default: the newest)")
    .option("--token-file <file>", "the servers' token of a snapshot's time (default: $K3S_TOKEN)")
    .option("--without <names...>", "nodes that are gone for good")
    .option(...trustFlag)
    .action(async (file: string | undefined, flags: Flags) => {
      const token = flags.tokenFile === undefined ? undefined : await readToken(flags.tokenFile);
      const snapshot = flags.fromS3 === true ? "the bucket's newest snapshot" : flags.fromS3;
      const source = file ?? snapshot ?? "one server's data";
      return run(flags, `stop every pod, and start over from ${source}`, (it, dryRun) =>
        it.restore({ ...flags, file, token, dryRun }),
      );
    });

  define(
    "rotate-token",
    "Replace the servers' and the workers' tokens, restarting each node in turn",
    "rotate-token --cluster farm",
  ).action((flags: Flags) =>
    run(flags, "end the old tokens, and restart every node in turn", (it, dryRun) =>
      it.rotateToken({ ...flags, dryRun }),
    ),
  );

  define(
    "rotate-certs",
    "Renew the certificates and the stored kubeconfig, restarting each node in turn",
    "rotate-certs --cluster farm",
  ).action((flags: Flags) =>
    run(flags, undefined, (it, dryRun) => it.rotateCerts({ ...flags, dryRun })),
  );
}

async function readToken(file: string): Promise<string> {
  const { readText } = await import("../../core/text-file.js");
  try {
    return readText(resolveUserPath(process.cwd(), file));
  } catch (error) {
    throw new K3spanError("invalid-input", `--token-file: ${messageOf(error)}`);
  }
}

/** @param harm what to ask about first, if anything */
async function run(
  flags: Flags,
  harm: string | undefined,
  work: (manager: ClusterManager, dryRun: boolean) => Promise<MaintenanceResult>,
): Promise<void> {
  const call = (dryRun = false): Promise<MaintenanceResult> =>
    withManager(flags, (it) => work(it, dryRun));
  if (harm) await confirm(flags, harm, async () => previewLines(await call(true)));
  const result = await call(flags.dryRun);
  const { plan, skipped, dryRun, k3sVersion } = result;
  const nodes = [...new Set(plan.map(({ node }) => node))];
  const done = nodes.length > 0 ? [`Done: ${nodes.join(", ")} (k3s ${k3sVersion}).`] : [];
  const lines = dryRun ? previewLines(result) : [...done, ...skippedLines(skipped)];
  print(
    flags,
    result,
    ...(lines.length > 0 ? lines : ["There is nothing to do."]),
    ...notCleanedLines(result.notCleaned),
  );
}
