// When an update may save its state once, at its end. A self-managed backend writes the whole state
// twice for each step, so that making n nodes costs n². But a killed engine then forgets all that it
// did, so this is only for new hosts and a new cluster's objects, which are noted beforehand, and for
// a destroy.
import { resourceTypes } from "../../core/state/names";
import type { Request } from "../../core/state/request";
import type { StackState } from "./state";
import type { IncomingHosts } from "../../core/state/incoming-hosts";

/** Below this, checkpoints cost a few seconds, and are kept for what they tell of a killed run. */
const manyResources = 100;
const resourcesPerNode = 3;
/** The update that notes the hosts costs about as much as the checkpoints of so many. */
const fewNodes = 2;
/** The state holds each object several times, so from here on checkpoints cost more than that update. */
const manyManifestBytes = 500_000;

/** All that is known of a node before the program has checked it. */
type NodeOutlines = Readonly<Record<string, { readonly host?: unknown } | null>>;

export interface FileOutline {
  readonly nodes: NodeOutlines;
  /** The keys of its config, without their `k3span:`. */
  readonly keys: readonly string[];
  /** The size of the files in its manifests' folders. */
  readonly manifestBytes: () => number;
}

/** Helm's releases and pools' machines are noted nowhere, and another's cluster is not new. */
const keysThatNeedCheckpoints = ["helm", "pools", "cluster"];

/**
 * Whether the update is large, and does nothing but install k3s on hosts that the user already has
 * and give a new cluster its first objects.
 * @param file the stack's, if the request applies it
 */
export function needsNoCheckpoints(
  request: Request,
  state: StackState | undefined,
  file: FileOutline | undefined,
): boolean {
  if (request.kind !== "up" && request.kind !== "nodes") return false;
  if (keysThatNeedCheckpoints.some((key) => file?.keys.includes(key))) return false;
  if (file?.keys.includes("join") && hasWorkloads(file)) return false;
  const incoming = (request.kind === "up" ? file?.nodes : request.add?.nodes) ?? {};
  const added = Object.keys(incoming).filter((name) => !state?.record?.memory.nodes[name]);
  const size = (state?.resources.length ?? 0) + added.length * resourcesPerNode;
  const hasManyNodes = size >= manyResources && added.length > fewNodes;
  const areHosts = Object.values(incoming).every((node) => node?.host !== undefined);
  if (added.length === 0 || !areHosts) return false;
  // Any other update may change running nodes, and must save its page of the journal first.
  if (state?.record) return hasManyNodes && request.kind === "nodes" && request.targeted;
  if (state && (hasMachines(state) || hasObjects(state))) return false;
  if (!hasManyNodes && (file?.manifestBytes() ?? 0) < manyManifestBytes) return false;
  return lacksIdentity(state) || isNoted(added, state?.incoming, file);
}

/** Whether an earlier attempt has noted all that this one may make. */
function isNoted(
  nodes: readonly string[],
  note: IncomingHosts | undefined,
  file: FileOutline | undefined,
): boolean {
  const areObjectsNoted = !hasWorkloads(file) || note?.hasWorkloads === true;
  return areObjectsNoted && nodes.every((name) => note?.spec.nodes?.[name]);
}

function hasWorkloads(file: FileOutline | undefined): boolean {
  return ["manifests", "secrets"].some((key) => file?.keys.includes(key));
}

/** A killed one leaves a state that still has every host, and the next one finds some clean. */
export function destroyNeedsNoCheckpoints(state: StackState | undefined): boolean {
  return state !== undefined && state.resources.length >= manyResources && !hasMachines(state);
}

/** Hosts are claimed with the cluster's id and join with its tokens, so these must never be lost. */
export function lacksIdentity(state: StackState | undefined): boolean {
  // A Command that has been saved depends on the id, and the tokens are made beside that.
  return !state?.record && !state?.resources.some(({ type }) => type.startsWith("command:"));
}

function hasMachines({ resources, pendingCreates }: StackState): boolean {
  return [...resources, ...pendingCreates].some(
    ({ type }) =>
      !/^(k3span|pulumi|random|kubernetes|command:remote):/.test(type) ||
      type === resourceTypes.machine,
  );
}

/** A killed update could leave one other than the state says, and the next would see no difference. */
function hasObjects({ resources }: StackState): boolean {
  return resources.some(({ type }) => type.startsWith("kubernetes:"));
}
