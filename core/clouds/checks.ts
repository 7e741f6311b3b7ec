// Checks that several clouds make of their nodes.
import { isDeepStrictEqual } from "node:util";
import type { Problem } from "../errors";
import type { CloudNode } from "./cloud";
import { groupBy } from "../objects";

export function isServer(node: CloudNode<unknown>): boolean {
  return node.role !== "worker";
}

export function hasNamedSite(node: CloudNode<{ site?: string | undefined }>): boolean {
  return node.settings.site !== undefined;
}

/** Turns a node's findings, by key, into problems; a key that is false is fine. */
export function keyProblems(
  node: CloudNode<unknown>,
  findings: Readonly<Record<string, string | false | undefined>>,
): Problem[] {
  return Object.entries(findings).flatMap(([key, message]) =>
    message ? [{ path: `nodes.${node.name}.${key}`, message }] : [],
  );
}

export function required(cloud: string, given: unknown, example: string): string | false {
  return given === undefined && `is required, here or under clouds.${cloud}; such as ${example}`;
}

export function cloudInitTooLong(cloudInit: string | undefined, limit: number): string | false {
  const size = Buffer.byteLength(cloudInit ?? "");
  return size > limit && `is ${size} bytes, and this cloud takes ${limit}`;
}

export function groupedBy<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  return [...groupBy(items, keyOf).values()];
}

/** For keys that shape something which these nodes share. */
export function disagreements<Settings>(
  [first, ...others]: readonly CloudNode<Settings>[],
  keys: readonly (keyof Settings & string)[],
  shared: string,
): Problem[] {
  if (!first) return [];
  return others.flatMap((node) =>
    keys
      .filter((key) => !isDeepStrictEqual(node.settings[key], first.settings[key]))
      .map((key) => ({
        path: `nodes.${node.name}.${key}`,
        message: `must be the same as on ${first.name}, since they share ${shared}`,
      })),
  );
}
