import { readdirSync, statSync } from "node:fs";
import path from "node:path";

/** The YAML and JSON files at or below `target`, in a fixed order, without dotfiles. */
export function findManifestFiles(target: string): string[] {
  if (!statSync(target).isDirectory()) return /\.(ya?ml|json)$/i.test(target) ? [target] : [];
  return readdirSync(target)
    .filter((name) => !name.startsWith("."))
    .sort()
    .flatMap((name) => findManifestFiles(path.join(target, name)));
}
