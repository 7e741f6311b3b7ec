// Results in words.
import type { Changes, ObjectChanges } from "../engine/changes";
import type { FieldChange } from "../engine/field-changes";
import type { NotCleaned } from "../engine/force";
import type { Action, PlannedStep } from "../plan";

const wouldHappen: Readonly<Record<Action, string>> = {
  "make-machine": "would get a new machine",
  "replace-machine": "would be drained, and its machine replaced",
  "change-machine": "would have its machine changed, which may stop and start it",
  install: "would be created, with k3s installed and started",
  reconfigure: "would be reconfigured, and k3s restarted if its config or release differs",
  restart: "would be restarted, to move its data from SQLite to etcd",
  upgrade: "would be drained, upgraded and restarted",
  repair: "would have k3s installed if it is missing, its config written anew, and be restarted",
  renew: "would be restarted with new credentials",
  restore: "would have its pods stopped, and join the restored cluster",
  drain: "would be drained and taken out of the cluster",
  uninstall: "would have k3s and its data deleted from its host",
  "delete-machine": "would have its machine deleted",
};

export function planLines(plan: readonly PlannedStep[]): string[] {
  return plan.map(({ node, action }) => `${node} ${wouldHappen[action]}`);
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
      ...(objects.fields[id] ?? []).map(fieldLine),
    ]),
  );
  return [...(dryRun ? details : []), changeCounts("Objects", objects, dryRun)];
}

function fieldLine({ path, before, after }: FieldChange): string {
  const shown = (value: unknown): string =>
    value === "[secret]"
      ? value
      : (JSON.stringify(value) ?? "(none)").replace(/(?<=^.{200}).+/, "…");
  return `  ${path}: ${shown(before)} → ${shown(after)}`;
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
