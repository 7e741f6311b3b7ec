import { homedir } from "node:os";
import path from "node:path";

/** The installed package's folder; this file runs from dist/core. */
export const packageRoot: string = path.resolve(__dirname, "../..");

/** Resolves a path as a user types it: `~` is their home, and a relative one starts at `base`. */
export function resolveUserPath(base: string, typed: string): string {
  const expanded = /^~($|[/\\])/.test(typed) ? path.join(homedir(), typed.slice(1)) : typed;
  return path.resolve(base, expanded);
}
