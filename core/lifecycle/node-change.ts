// All that a node's plan is made from.
import { isDeepStrictEqual } from "node:util";
import type { ScriptData } from "../host/script";
import type { Role } from "../k3s/types";
import type { ClusterMemory } from "../state/cluster-state";

const serviceKeys = [
  "version",
  "config",
  "registries",
  "environment",
  "files",
  "packages",
  "fingerprint",
  "cluster_settings",
  "metrics",
  "token_sum",
  "machine",
  "vip",
  "secrets",
  "certificates",
  "restored",
  "repaired",
] as const;

/** The part of a node's `service` Command that plans read. host/node-data.ts explains each key. */
export type ServiceState = Readonly<Record<(typeof serviceKeys)[number], string>>;

/** A key that the data lacks is empty: a release of k3span stores only the keys that it knows. */
export function serviceState(data: ScriptData): ServiceState {
  return Object.fromEntries(
    serviceKeys.map((key) => [key, String(data[key] ?? "")]),
  ) as ServiceState;
}

/** The id of the last operation of each kind that a node is to have gone through. */
export type OperationMarks = Readonly<
  Partial<Record<"certificates" | "restored" | "repaired", string | undefined>>
>;

/** What the record knows of a node's state, which leaves out its config. */
export function rememberedState(memory: ClusterMemory, node: string): ServiceState | undefined {
  const was = memory.nodes[node];
  const { certificates, restored, version } = memory;
  return (
    was &&
    serviceState({
      version: was.behind?.release ?? version.release,
      repaired: was.repaired,
      certificates,
      restored,
    })
  );
}

/** The state that a node will have, while its config is not known yet. */
export function foreseenState(
  before: ServiceState | undefined,
  known: OperationMarks & { readonly version: string },
): ServiceState {
  const state = serviceState({ ...before, ...known });
  return isDeepStrictEqual(state, before) ? state : { ...state, fingerprint: "not known yet" };
}

export interface NodeChange {
  readonly node: string;
  readonly role: Role;
  /** Whether it is the server that starts first, and that the others join. */
  readonly isBootstrap: boolean;
  /** Undefined for a node that has never started. */
  readonly before: ServiceState | undefined;
  readonly after: ServiceState;
  /** In a preview: whether its config waits for the address of something that is yet to be made. */
  readonly isConfigUnknown?: boolean | undefined;
  /** Whether this update claims its host, which has no k3s until then. */
  readonly isFreshHost: boolean;
  /** Whether an earlier update has passed it over. */
  readonly wasBehind?: boolean | undefined;
  readonly machine?: "resize" | "replace" | undefined;
  /** Whether its Node names its machine. */
  readonly hasProviderId?: boolean | undefined;
  readonly isInTailnet?: boolean | undefined;
  /** The release of each server that has had its turn. */
  readonly servers: Readonly<Record<string, string>>;
  /** False in another's cluster on whose server k3span has no login. */
  readonly canDrain: boolean;
}

/** Whether an operation has been asked for that the node has yet to go through. */
export function isAskedFor({ before, after }: NodeChange, key: keyof OperationMarks): boolean {
  return (
    before !== undefined &&
    after[key] !== "" &&
    after[key] !== before[key] &&
    // An operation from before these keys were stored shows in the fingerprint alone.
    after.fingerprint !== before.fingerprint
  );
}
