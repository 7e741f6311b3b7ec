// How the wrapper tells the program what to do. It passes a change and never a whole spec, so
// that the program can merge it under the stack's lock and racing callers lose nothing.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { ErrorCode } from "../errors";
import type { ManifestFolder, Spec } from "../spec/schema";

/** Names the file that holds the request; a request has secrets, and may be large. */
export const requestVariable = "K3SPAN_REQUEST";

export interface NodeChange {
  /** New nodes, with the cluster's settings if they found it. */
  readonly add?: Spec;
  readonly remove?: readonly string[];
}

export type Request =
  | { readonly kind: "up"; readonly projectDir: string }
  | (NodeChange & {
      readonly kind: "nodes";
      /** Whether the update is limited to these nodes, so that other workers need no mention. */
      readonly targeted: boolean;
      /** Nodes that other calls left half added or half removed. */
      readonly unfinished: readonly string[];
    })
  | {
      readonly kind: "manifests";
      readonly cluster: string;
      readonly set: string;
      readonly folder: ManifestFolder;
    };

export function writeRequest(file: string, request: Request): void {
  writeFileSync(file, JSON.stringify(request), { mode: 0o600 });
}

export function readRequest(file: string): Request {
  return JSON.parse(readFileSync(file, "utf8")) as Request;
}

/** Hands back the code of the program's error, which the engine's output would lose. */
export function writeFailureCode(requestFile: string, code: ErrorCode): void {
  writeFileSync(`${requestFile}.failure`, code);
}

export function readFailureCode(requestFile: string): ErrorCode | undefined {
  const file = `${requestFile}.failure`;
  return existsSync(file) ? (readFileSync(file, "utf8") as ErrorCode) : undefined;
}
