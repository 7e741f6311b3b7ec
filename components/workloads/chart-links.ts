// The provider takes a local chart by its path and stores that, so another checkout would be a change.
import { rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import { startFolder } from "../../core/start-folder";

const links = new Set<string>();

/** A path that is the same wherever the chart's files are. It leads there until the program ends. */
export function stablePathTo(chart: string, digest: string): string {
  const name = `.k3span-chart-${digest}`;
  const link = path.join(startFolder, name);
  if (links.size === 0)
    process.on("exit", () => links.forEach((it) => rmSync(it, { force: true })));
  if (!links.has(link)) {
    // A run that was killed has left its own.
    rmSync(link, { force: true });
    symlinkSync(chart, link);
    links.add(link);
  }
  return `./${name}`;
}
