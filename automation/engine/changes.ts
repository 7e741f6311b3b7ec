// What an update did to nodes or to objects.
import type { FieldChange } from "./field-changes";

/** Names by what happened to them, or would in a dry run. */
export interface Changes {
  readonly created: string[];
  readonly changed: string[];
  readonly deleted: string[];
}

export interface ObjectChanges extends Changes {
  readonly unchanged: string[];
  /** Those of `changed` that are deleted and made anew. */
  readonly recreated: string[];
  /** For each of `changed`, what differs. */
  readonly fields: Record<string, FieldChange[]>;
}

export function objectsThat(change: keyof Changes | "unchanged", ids: string[]): ObjectChanges {
  const none = { created: [], changed: [], deleted: [], unchanged: [], recreated: [], fields: {} };
  return { ...none, [change]: ids.toSorted() };
}

export type Change = keyof Changes;

export const changeOfStep: Readonly<Record<string, Change>> = {
  create: "created",
  update: "changed",
  replace: "changed",
  delete: "deleted",
};

export function grouped(changes: ReadonlyMap<string, Change>): Changes {
  const named = (wanted: Change): string[] =>
    [...changes.keys()].filter((name) => changes.get(name) === wanted).sort();
  return { created: named("created"), changed: named("changed"), deleted: named("deleted") };
}
