// Names for what a caller leaves unnamed.
import { randomUUID } from "node:crypto";
import { adjectives, names } from "unique-names-generator";
import { digest } from "../core/objects";
import { nameFromHost } from "../core/values/host-names";

/** Such as `brave-ada`. The same seed gives the same words. */
export function twoWords(seed: string = randomUUID()): string {
  const hash = digest(seed);
  const pick = (words: readonly string[], at: number): string =>
    words[parseInt(hash.slice(at, at + 8), 16) % words.length] ?? "";
  return [pick(adjectives, 0), pick(names, 8)]
    .map((word) => word.toLowerCase().replace(/[^a-z]/g, ""))
    .join("-");
}

/**
 * A host names its node, and a request id names a machine, so that a retry adds the same one.
 * @param position the node's place in its request
 */
export function nameForNode(
  { cloud, host }: { cloud?: unknown; host?: unknown },
  position: number,
  requestId: string | undefined,
): string {
  if (typeof host === "string") return nameFromHost("edge", host);
  const prefix = nameFromHost(typeof cloud === "string" ? cloud.trim().toLowerCase() : "edge", "");
  if (requestId === undefined) return `${prefix}-${twoWords()}`;
  const seed = `${position} ${requestId}`;
  // Two requests that drew the same words would be taken for one.
  return `${prefix}-${twoWords(seed)}-${digest(seed).slice(-6)}`;
}

/** cluster-builder's form allows `Edge_01`, which is the node `edge-01` wherever it is named. */
export function asNodeName(typed: string): string {
  return typed.toLowerCase().replaceAll("_", "-");
}
