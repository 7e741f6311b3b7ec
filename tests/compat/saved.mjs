// The files of saved/: what this version of k3span has promised to those who come after it.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const savedFile = (name) => fileURLToPath(new URL(`saved/${name}`, import.meta.url));
export const readSaved = (name) => JSON.parse(readFileSync(savedFile(name), "utf8"));

/** A surface is a list of `[place, what it may hold]`. It is saved with one line for each place. */
export function saveSurface(name, surface) {
  const places = new Map();
  for (const [place, kind] of surface)
    places.set(place, (places.get(place) ?? new Set()).add(kind));
  const lines = [...places].map(([place, kinds]) => [place, ...[...kinds].sort()].join("\t"));
  writeFileSync(savedFile(name), `${lines.sort().join("\n")}\n`);
}

/** What the saved surface has and `surface` lacks. An addition is no loss. */
export function lostFrom(name, surface) {
  const now = new Set(surface.map((entry) => entry.join(": ")));
  return readFileSync(savedFile(name), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => line.split("\t"))
    .flatMap(([place, ...kinds]) => kinds.map((kind) => `${place}: ${kind}`))
    .filter((entry) => !now.has(entry));
}
