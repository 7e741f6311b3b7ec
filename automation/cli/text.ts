// Results in words.
import type { Grant } from "../../core/kube/users";
import { changeLine, planDetails, type SkippedNode } from "../../core/lifecycle/node-plan";
import type { Changes, ObjectChanges } from "../engine/changes";
import type { NotCleaned } from "../engine/force";
import type { Action, NodeOutcome, PlannedStep } from "../plan";

const wouldHappen: Readonly<Record<Action, string>> = {
  "make-machine": "would get a new machine",
  "replace-machine": "would be drained, and its machine replaced",
  "change-machine": "would have its machine changed, which may stop and start it",
  "start-machine": "would have its machine started",
  install: "would be created, with k3s installed and started",
  reconfigure: "would be reconfigured",
  restart: "would be restarted",
  upgrade: "would be upgraded",
  repair: "would be repaired",
  renew: "would be given new credentials",
  restore: "would be restored",
  patch: "would be patched",
  "begin-maintenance": "would be drained, and kept out of service",
  "end-maintenance": "would go back into service",
  adopt: "would be adopted",
  release: "would be handed back",
  relabel: "would be relabelled",
  drain: "would be drained and taken out of the cluster",
  uninstall: "would have k3s and its data deleted from its host",
  "delete-machine": "would have its machine deleted",
};

export function planLines(plan: readonly PlannedStep[]): string[] {
  return plan.flatMap(({ steps, changes = [], ...entry }) => {
    const { node, action, drained, restarted } = entry;
    const heading = `${node} ${wouldHappen[action]}`;
    if (!steps) return [heading];
    const details = planDetails({ ...entry, steps, changes });
    if (["install", "drain", "begin-maintenance", "end-maintenance"].includes(action))
      return [heading, ...details];
    const effects = `${drained ? "" : "not "}drained, ${restarted ? "" : "not "}restarted`;
    return [`${heading}: ${effects}`, ...details];
  });
}

/** All that a dry run, or a question, says of the nodes. */
export function previewLines({ plan, skipped }: NodeOutcome): string[] {
  return [
    ...planLines(plan),
    ...skipped.map(
      ({ node, reason }) => `${node} does not answer, and would be passed over (${reason})`,
    ),
  ];
}

/** @param again the command that takes such a node up */
export function skippedLines(
  skipped: readonly SkippedNode[],
  again: string | false = "k3span up",
): string[] {
  const advice = again ? ` Run "${again}" when it is back.` : "";
  return skipped.map(
    ({ node, reason }) => `Passed over: ${node}, which does not answer (${reason}).${advice}`,
  );
}

export function notCleanedLines(hosts: readonly NotCleaned[]): string[] {
  return hosts.map(
    ({ node, host }) =>
      `Not cleaned: ${node} at ${host}. If it comes back, run k3s's uninstall script there.`,
  );
}

const kinds = ["created", "changed", "deleted"] as const;

export function changeCounts(
  subject: string,
  changes: Changes | ObjectChanges,
  dryRun: boolean,
): string {
  const counts = kinds.map((kind) => `${changes[kind].length} ${kind}`);
  if ("unchanged" in changes) counts.push(`${changes.unchanged.length} unchanged`);
  return `${subject}: ${counts.join(", ")}${dryRun ? " (dry run)" : ""}.`;
}

export function objectLines(objects: ObjectChanges, dryRun: boolean): string[] {
  const details = kinds.flatMap((kind) =>
    objects[kind].flatMap((id) => [
      `${id} would be ${objects.recreated.includes(id) ? "recreated" : kind}`,
      ...(objects.fields[id] ?? []).map(changeLine),
    ]),
  );
  return [...(dryRun ? details : []), changeCounts("Objects", objects, dryRun)];
}

export function grantInWords({ user, role, namespace }: Grant): string {
  return `${user}'s role ${role} in ${namespace ? `the namespace ${namespace}` : "the whole cluster"}`;
}

export function table(heading: string, rows: readonly (string | undefined)[][]): string[] {
  const cells = [heading.split(" "), ...rows.map((row) => row.map((cell) => cell || "-"))];
  const width = (column: number): number =>
    Math.max(...cells.map((row) => row[column]?.length ?? 0));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(width(column)))
      .join("  ")
      .trimEnd(),
  );
}
