import { createHash } from "node:crypto";

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value at a path of keys, if there is one. */
export function fieldOf<T>(value: unknown, ...path: (string | number)[]): T | undefined {
  return path.reduce((holder, key) => (holder as JsonObject | null)?.[key], value) as T | undefined;
}

/** Libraries' versions of these assign each key, and so lose one that a user has named `__proto__`. */
export function mapValues<A, B>(
  source: Readonly<Record<string, A>>,
  change: (value: A, key: string) => B,
): Record<string, B> {
  return Object.fromEntries(
    Object.entries(source).map(([key, value]) => [key, change(value, key)]),
  );
}

export function filterEntries<T>(
  source: Readonly<Record<string, T>>,
  keep: (value: T, key: string) => boolean,
): Record<string, T> {
  return Object.fromEntries(Object.entries(source).filter(([key, value]) => keep(value, key)));
}

/** Drops undefined fields, so that spreading the result overrides nothing by accident. */
export function withoutUndefined<T extends object>(source: T): T {
  return Object.fromEntries(Object.entries(source).filter(([, value]) => value !== undefined)) as T;
}

/** Orders by code point, not by locale, so that every machine agrees. */
export function sortedEntries<T>(source: Readonly<Record<string, T>>): [string, T][] {
  return Object.entries(source).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function groupBy<T, Key>(items: readonly T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** Enough to tell whether a value has changed. */
export function shortDigest(text: string): string {
  return digest(text).slice(0, 12);
}
