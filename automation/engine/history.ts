// A self-managed backend keeps a copy of the state for each update, and never deletes one.
import { existsSync, readdirSync, rmSync } from "node:fs";
import path from "node:path";

const keptUpdates = 10;

/** Pulumi's backups would be a second copy of each update in its history. */
export const withoutBackups = { PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS: "true" };

/** Keeps a stack's last updates, if its backend is a folder. Plain `pulumi` leaves backups too. */
export function pruneHistory(backendUrl: string | undefined, stack: string): void {
  const root = /^file:\/\/([^?]*)/.exec(backendUrl ?? "")?.[1];
  if (!root) return;
  for (const kind of ["history", "backups"]) {
    const folder = path.join(root, ".pulumi", kind, "k3span", stack);
    const files = existsSync(folder) ? readdirSync(folder) : [];
    const timeOf = (file: string): string[] =>
      /^[-.](\d{19})\./.exec(file.slice(stack.length))?.slice(1) ?? [];
    const old = new Set([...new Set(files.flatMap(timeOf))].sort().slice(0, -keptUpdates));
    for (const file of files.filter((it) => timeOf(it).some((time) => old.has(time))))
      rmSync(path.join(folder, file), { force: true });
  }
}
