// What the pipeline gives, and Workloads applies. It is plain data, so that a request can carry it.
import type { ReleaseSpec } from "../spec/workload-schemas";
import type { SourcedObject } from "./object";

export type FieldPath = readonly (string | number)[];

/** What objects and releases have in common. */
export interface Step {
  /** What it is, whichever file holds it: `Kind.group/namespace/name`. */
  readonly id: string;
  /** The name of its folder or release, for `after`. */
  readonly group: string;
  readonly after: readonly string[];
  readonly wait: boolean;
  /** Seconds for each wait. */
  readonly timeout: number;
}

/** A file, by what stays the same in another checkout. */
export interface Origin {
  /** The name of its folder. */
  readonly group: string;
  /** Its path from there. */
  readonly file: string;
}

/** A file or subfolder that gave no object, or had a part that is none. */
export interface UnreadFile extends Origin {
  readonly path: string;
  readonly why: string;
}

export interface Manifest extends Step, SourcedObject {
  /** The fields that a secret value has reached. */
  readonly secretFields: readonly FieldPath[];
  readonly validate: boolean;
}

/** Its paths are absolute. */
export interface Release
  extends Step, Omit<ReleaseSpec, keyof Step | "namespace" | "createNamespace"> {
  readonly name: string;
  readonly namespace: string;
  /** Of a local chart's files, whose changes the provider would not see. */
  readonly chartDigest?: string | undefined;
}

/** A step with the ids of those, all earlier in its set, that must be done before it. */
export type Ordered<T extends Step> = T & { readonly needs: readonly string[] };

export interface WorkloadSet {
  /** In the order in which they are applied. */
  readonly steps: readonly Ordered<Manifest | Release>[];
  /** What was skipped, and why. */
  readonly notes: readonly string[];
  /** Harmless, unless objects that came from them would be pruned. */
  readonly unread?: readonly UnreadFile[] | undefined;
  /** The ids of the objects with data that may be deleted, or true for all. */
  readonly allowDataLoss: boolean | readonly string[];
}

export function isManifest<T extends Manifest | Release>(step: T): step is T & Manifest {
  return "object" in step;
}

export function isRelease<T extends Manifest | Release>(step: T): step is T & Release {
  return "chart" in step;
}

export function stepOf(
  group: string,
  { after = [], wait = true, timeout = 300 }: Pick<ReleaseSpec, "after" | "wait" | "timeout"> = {},
): Omit<Step, "id"> {
  return { group, after, wait, timeout };
}
