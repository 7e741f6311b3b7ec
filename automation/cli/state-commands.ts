// The commands that look after the backend itself.
import type { Command } from "commander";
import type { Repair } from "../engine/damage";
import { withManager } from "./session";
import { type CommonFlags, confirm, print, subcommand, wholeNumber } from "./shared";

export function defineStateCommands(program: Command): void {
  subcommand(program, "recover-state", {
    summary: "Bring back the last whole state after a full disk or a power cut",
    example: "recover-state --cluster farm",
    cluster: "required",
    changes: true,
  }).action(recoverState);

  subcommand(program, "prune-history", {
    summary: "Delete old updates from the backend's history, for one cluster or for all",
    example: "prune-history --cluster farm --keep 30 --yes",
    cluster: "optional",
    changes: true,
  })
    .option("--keep <updates>", "how many each stack keeps (default: 10)", wholeNumber)
    .action(pruneHistory);
}

async function recoverState(flags: CommonFlags): Promise<void> {
  const { cluster, dryRun = false } = flags;
  const result = await withManager(flags, (it) => it.recoverState({ cluster, dryRun }));
  const lines = result.repairs.map((repair) => repairLine(repair, dryRun));
  if (lines.length === 0) lines.push(`The state of ${cluster} is whole.`);
  else if (!dryRun) lines.push("If a command was cut short, run it again to finish its work.");
  print(flags, result, ...lines);
}

function repairLine({ file, action, from }: Repair, dryRun: boolean): string {
  const source = from
    ? ` from ${from.file}, with ${from.resources} resources${from.savedAt ? ` as of ${from.savedAt}` : ""}`
    : "";
  return `${file} ${dryRun ? "would be" : "was"} ${action}${source}.`;
}

async function pruneHistory(flags: CommonFlags & { keep?: number }): Promise<void> {
  const { cluster, keep, dryRun } = flags;
  await confirm(flags, `delete old updates from the history of ${cluster ?? "every cluster"}`);
  const result = await withManager(flags, (it) => it.pruneHistory({ cluster, keep, dryRun }));
  const lines = result.stacks
    .filter(({ updates, backups }) => updates + backups > 0)
    .map(
      ({ stack, updates, backups }) =>
        `${dryRun ? "Would delete" : "Deleted"} ${updates} updates and ${backups} backups of ${stack}.`,
    );
  print(flags, result, ...(lines.length > 0 ? lines : ["There is nothing to prune."]));
}
