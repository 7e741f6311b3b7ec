import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";

export function readState(layout) {
  if (!existsSync(layout.state)) {
    throw new Error(`No lab "${layout.name}" is running. Start it: npm run -s lab -- up --hosts 3`);
  }
  return JSON.parse(readFileSync(layout.state, "utf8"));
}

/** Replaces the file in one step, because the lab's services read it on every request. */
export function writeState(layout, state) {
  const draft = `${layout.state}.${process.pid}`;
  writeFileSync(draft, JSON.stringify(state, null, 2));
  renameSync(draft, layout.state);
}
