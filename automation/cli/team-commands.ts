// The commands for a cluster that several people use.
import type { Command } from "commander";
import type { HistoryEntry } from "../operations/inspect/history";
import { withManager } from "./session";
import { type CommonFlags, dryRunFlag, print, subcommand, wholeNumber } from "./shared";
import { grantInWords, table } from "./text";

export function defineTeamCommands(program: Command): void {
  subcommand(program, "history", {
    summary: "List who changed the cluster and its manifest sets, and how it ended",
    example: "history --cluster farm",
    cluster: "required",
  })
    .option("-n, --limit <number>", "how many of the newest entries (default: 20)", wholeNumber)
    .action(history);

  subcommand(program, "users", {
    summary: "List the users that kubeconfig --user has let in, or revoke one",
    example: "users --cluster farm --revoke ada",
    cluster: "required",
  })
    .option("--revoke <name>", "end this user's access, and all their tokens")
    .option(...dryRunFlag)
    .action(users);
}

async function history(flags: CommonFlags & { limit?: number }): Promise<void> {
  const { cluster, limit } = flags;
  const result = await withManager(flags, (it) => it.history({ cluster, limit }));
  const rows = result.entries.map((it) => [
    it.startedAt.replace(/\.\d+Z$/, "Z"),
    it.who,
    it.result,
    commandInWords(it),
  ]);
  print(
    flags,
    result,
    ...(rows.length > 0 ? table("WHEN WHO RESULT COMMAND", rows) : [`${cluster} has no updates.`]),
  );
}

function commandInWords({ command, nodes, moreNodes, sets, message }: HistoryEntry): string {
  const more = moreNodes > 0 ? [`and ${moreNodes} more`] : [];
  // Anyone with the backend can write a message, and a terminal would obey its control codes.
  const note = message ? [`(${message.split("\n")[0]})`] : [];
  return [command, ...nodes, ...more, ...sets, ...note].join(" ").replace(/\p{Cc}/gu, " ");
}

async function users(flags: CommonFlags & { revoke?: string }): Promise<void> {
  const { cluster, revoke: user, dryRun } = flags;
  if (user !== undefined) {
    const result = await withManager(flags, (it) => it.revokeUser({ cluster, user, dryRun }));
    const verb = dryRun ? "Would revoke" : "Revoked";
    return print(flags, result, ...result.revoked.map((it) => `${verb} ${grantInWords(it)}.`));
  }
  const result = await withManager(flags, (it) => it.users({ cluster }));
  const rows = result.users.map(({ user, role, namespace = "(all)", expiresAt }) => [
    user,
    role,
    namespace,
    expiresAt && `${expiresAt}${Date.parse(expiresAt) < Date.now() ? " (expired)" : ""}`,
  ]);
  const none = 'No users yet. Let one in with "k3span kubeconfig --user NAME --role view".';
  print(flags, result, ...(rows.length > 0 ? table("USER ROLE NAMESPACE EXPIRES", rows) : [none]));
}
