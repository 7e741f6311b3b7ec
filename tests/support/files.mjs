import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const checkout = fileURLToPath(new URL("../..", import.meta.url));

const scratch = mkdtempSync(join(tmpdir(), "k3span-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder with these files, gone when the tests end. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, "folder-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Public sets of manifests, which are not part of the project. */
export const realManifests =
  process.env.K3SPAN_TEST_MANIFESTS ?? join(checkout, "../shared/manifests");
