import { readdirSync, realpathSync, statSync } from "node:fs";
import path from "node:path";
import picomatch from "picomatch";
import type { FolderSpec } from "../spec/workload-schemas";

/** `other` is a file that nothing will read. */
export interface Found {
  readonly kind: "file" | "kustomization" | "chart" | "other";
  readonly path: string;
}

const manifestName = /\.(ya?ml|json|j2)$/i;
const kustomizationName = /^(kustomization\.ya?ml|Kustomization)$/;

/** What is at or below `root`, without dotfiles: a folder's files by name, then its folders. */
export function findManifests(
  root: string,
  { include, exclude = [] }: Pick<FolderSpec, "include" | "exclude">,
): Found[] {
  const isExcluded = matcher(root, exclude);
  const isIncluded = include ? matcher(root, include) : (): boolean => true;
  const visited = new Set<string>();

  function inFolder(folder: string): Found[] {
    // A link may lead back up.
    if (visited.has(realpathSync(folder))) return [];
    visited.add(realpathSync(folder));
    const entries = readdirSync(folder)
      .filter((name) => !name.startsWith(".") && name !== "node_modules")
      .sort()
      .map((name) => path.join(folder, name))
      .filter((entry) => !isExcluded(entry));
    if (entries.some((entry) => path.basename(entry) === "Chart.yaml"))
      return [{ kind: "chart", path: folder }];
    const kustomization = entries.find((it) => kustomizationName.test(path.basename(it)));
    if (kustomization && isIncluded(kustomization))
      return [{ kind: "kustomization", path: kustomization }];
    const folders = entries.filter((it) => statSync(it, { throwIfNoEntry: false })?.isDirectory());
    const files = entries.filter((it) => !folders.includes(it) && isIncluded(it));
    return [...files.map(asFile), ...folders.flatMap(inFolder)];
  }

  return statSync(root).isDirectory() ? inFolder(root) : [asFile(root)];
}

function asFile(file: string): Found {
  if (kustomizationName.test(path.basename(file))) return { kind: "kustomization", path: file };
  return { kind: manifestName.test(file) ? "file" : "other", path: file };
}

/** As in .gitignore: a glob without a slash matches at any depth, and a folder stands for all in it. */
function matcher(root: string, globs: readonly string[]): (entry: string) => boolean {
  const matches = picomatch(
    globs
      .map((glob) => glob.replace(/\/$/, ""))
      .map((glob) => (glob.includes("/") ? glob.replace(/^\.?\//, "") : `**/${glob}`))
      .flatMap((glob) => [glob, `${glob}/**`]),
  );
  return (entry) => matches(path.relative(root, entry));
}
