// The commands that change a cluster, apart from add-node.
import type { Command } from "commander";
import type { LocalVolume } from "../../core/lifecycle/holdings";
import { K3spanError } from "../../core/errors";
import type { RemoveNodeResult } from "../operations/nodes/remove-node";
import type { UnlockResult } from "../operations/cluster/unlock";
import { withManager } from "./session";
import { type CommonFlags, confirm, forceFlag, print, subcommand } from "./shared";
import {
  changeCounts,
  notCleanedLines,
  objectLines,
  planLines,
  previewLines,
  skippedLines,
} from "./text";
import { dataLossFlag } from "./workload-flags";

interface RemoteFlags extends CommonFlags {
  readonly remote?: boolean;
  readonly gitUrl?: string;
  readonly gitBranch?: string;
  readonly gitCommit?: string;
  readonly gitDir?: string;
}

export function defineCommands(program: Command): void {
  subcommand(program, "remove-node <names...>", {
    summary: "Drain nodes, take them out of the cluster and uninstall k3s",
    example: "remove-node barn --cluster farm --yes",
    cluster: "required",
    changes: true,
  })
    .option(...forceFlag)
    .option(...dataLossFlag)
    .action(removeNode);

  withRemoteFlags(
    subcommand(program, "up", {
      summary: "Apply the cluster's stack file, as pulumi up does",
      example: "up --cluster dev --dry-run",
      cluster: "required",
      changes: true,
    }),
  )
    .option(...forceFlag)
    .option(...dataLossFlag)
    .action(up);

  withRemoteFlags(
    subcommand(program, "destroy", {
      summary: "Delete the cluster with its machines, and uninstall k3s from its hosts",
      example: "destroy --cluster farm --yes",
      cluster: "required",
      changes: true,
    }),
  )
    .option(...forceFlag)
    .action(destroy);

  subcommand(program, "unlock", {
    summary: "Name the holder of the cluster's lock, and clear the lock",
    example: "unlock --cluster farm --dry-run",
    cluster: "required",
    changes: true,
  }).action(unlock);
}

function withRemoteFlags(command: Command): Command {
  return command
    .option("--remote", "run on Pulumi Cloud Deployments, from Git")
    .option("--git-url <url>", "with --remote (default: that of the stack's deployment settings)")
    .option("--git-branch <branch>", "with --remote")
    .option("--git-commit <hash>", "with --remote")
    .option("--git-dir <folder>", "with --remote: the project's folder in the repository");
}

async function removeNode(
  names: string[],
  flags: CommonFlags & { allowDataLoss?: boolean },
): Promise<void> {
  const { cluster, force, allowDataLoss, dryRun } = flags;
  const call = (dryRun?: boolean): Promise<RemoveNodeResult> =>
    withManager(flags, (it) => it.removeNode({ cluster, names, dryRun, force, allowDataLoss }));
  await confirm(flags, `drain ${names.join(", ")} and delete k3s with its data there`, async () =>
    previewLines(await call(true)),
  );
  const result = await call(dryRun);
  const removed = result.removed.join(", ");
  const done = dryRun
    ? previewLines(result)
    : [
        `Removed ${removed} from ${cluster}.`,
        ...skippedLines(result.skipped),
        ...notCleanedLines(result.notCleaned),
      ];
  print(flags, result, ...(removed ? done : [`${names.join(", ")}: removed already.`]));
}

async function up(flags: RemoteFlags & { allowDataLoss?: boolean }): Promise<void> {
  const { cluster, force, allowDataLoss, dryRun } = flags;
  if (isRemote(flags)) {
    await confirm(flags, `apply the stack file in Git to ${cluster}, with no preview`);
    return remote("up", flags);
  }
  if (!dryRun && !flags.yes) {
    const preview = await withManager(flags, (it) =>
      it.up({ cluster, force, allowDataLoss, dryRun: true }),
    );
    const { changes, plan } = preview;
    const leaving = [
      ...changes.nodes.deleted.map((name) => `node ${name}`),
      ...plan
        .filter(({ action }) => action === "replace-machine")
        .map(({ node }) => `the machine of ${node}`),
      ...changes.objects.deleted,
    ];
    if (leaving.length > 0)
      await confirm(flags, `delete ${leaving.join(", ")}`, () => [
        ...previewLines(preview),
        ...objectLines(changes.objects, true),
      ]);
  }
  const result = await withManager(flags, (it) => it.up({ cluster, force, allowDataLoss, dryRun }));
  print(
    flags,
    result,
    ...(dryRun ? previewLines(result) : skippedLines(result.skipped)),
    changeCounts("Nodes", result.changes.nodes, result.dryRun),
    ...objectLines(result.changes.objects, result.dryRun),
    ...notCleanedLines(result.notCleaned),
  );
}

async function destroy(flags: RemoteFlags): Promise<void> {
  const { cluster, dryRun } = flags;
  const { volumes = [] } =
    dryRun || flags.yes || isRemote(flags)
      ? {}
      : await withManager(flags, (it) => it.destroy({ cluster, dryRun: true }));
  const among = volumes.length > 0 ? `, including ${volumes.map(volumeInWords).join(", ")}` : "";
  await confirm(flags, `delete cluster ${cluster} with all its data${among}`);
  if (isRemote(flags)) return remote("destroy", flags);
  const result = await withManager(flags, (it) =>
    it.destroy({ cluster, dryRun, force: flags.force }),
  );
  const sets = result.manifestSets.map((name) => `The manifest set ${name} would be deleted`);
  const balancers = result.balancers.map((id) => `${id} would be deleted first, with its balancer`);
  const data = result.volumes.map((volume) => `${volumeInWords(volume)} would be deleted`);
  print(
    flags,
    result,
    `${dryRun ? "Would destroy" : "Destroyed"} ${cluster}. Nodes: ${result.removed.join(", ") || "none"}.`,
    ...(dryRun
      ? [...balancers, ...sets, ...data, ...planLines(result.plan)]
      : notCleanedLines(result.notCleaned)),
  );
}

function volumeInWords({ id, node }: LocalVolume): string {
  return `${id} on ${node}`;
}

function isRemote({ remote = false, gitUrl, gitBranch, gitCommit, gitDir }: RemoteFlags): boolean {
  if (remote || !(gitUrl ?? gitBranch ?? gitCommit ?? gitDir)) return remote;
  throw new K3spanError("invalid-input", "--git-… needs --remote.");
}

async function remote(operation: "up" | "destroy", flags: RemoteFlags): Promise<void> {
  const { cluster, org = "", dryRun } = flags;
  const git = {
    url: flags.gitUrl,
    branch: flags.gitBranch,
    commit: flags.gitCommit,
    dir: flags.gitDir,
  };
  const result = await withManager(flags, (it) =>
    it.remote({ operation, cluster, org, git, dryRun }),
  );
  print(flags, result, `The deployment succeeded. ${result.url ?? ""}`.trim());
}

async function unlock(flags: CommonFlags): Promise<void> {
  const { cluster, dryRun } = flags;
  const { describeHolders } = await import("../engine/locks.js");
  const deeds = ({ locks, forgotten }: UnlockResult): string[] => [
    ...locks.map(({ stack, holders }) => `the lock on ${stack} of ${describeHolders(holders)}`),
    ...forgotten.map((resource) => `the note of an unfinished ${resource}`),
  ];
  if (!dryRun && !flags.yes) {
    const found = deeds(await withManager(flags, (it) => it.unlock({ cluster, dryRun: true })));
    if (found.length > 0)
      await confirm(
        flags,
        `clear ${found.join(", and ")}, which is only safe if that process is dead`,
      );
  }
  const result = await withManager(flags, (it) => it.unlock({ cluster, dryRun }));
  const lines = deeds(result).map((deed) => `${dryRun ? "Would clear" : "Cleared"} ${deed}.`);
  print(flags, result, ...(lines.length > 0 ? lines : [`${cluster} is not locked.`]));
}
