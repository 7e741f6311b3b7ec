// An earlier release of k3span, built from this repository's history.
import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { run } from "../lab/lib/process.mjs";
import { checkout, folderWith } from "../support/files.mjs";

/** The first release, which wrote record 1. */
export const firstRelease = "6c0c2ee";

export function hasCommit(commit) {
  return spawnSync("git", ["-C", checkout, "cat-file", "-e", `${commit}^{commit}`]).status === 0;
}

/**
 * Resolves to a compiled checkout of `commit`, which borrows today's node_modules.
 * So what only an earlier release needs, such as nunjucks, stays among the devDependencies.
 */
export async function buildRelease(commit) {
  const folder = folderWith();
  const archive = join(folder, "release.tar");
  await run(["git", "-C", checkout, "archive", "--output", archive, commit]);
  await run(["tar", "-xf", archive, "-C", folder]);
  symlinkSync(join(checkout, "node_modules"), join(folder, "node_modules"));
  await run([join(checkout, "node_modules/.bin/tsc"), "--noCheck", "-p", folder]);
  return folder;
}
