// When an update may save its state once, at its end. A self-managed backend writes the whole state
// twice for each step, so that making n nodes costs n².
import type { Request } from "../../core/state/request";
import { resourceTypes } from "../../core/state/names";
import type { StackState } from "./state";

/** Below this, checkpoints cost a few seconds, and are kept for what they tell of a killed run. */
const manyResources = 100;
const resourcesPerNode = 3;

/** All that is known of a node before the program has checked it. */
type NodeOutlines = Readonly<Record<string, { readonly host?: unknown } | null>>;

export interface FileOutline {
  readonly nodes: NodeOutlines;
  /** The keys of its config. */
  readonly keys: readonly string[];
}

/** Helm refuses to install a release twice, and a stack of workloads alone has no hosts. */
const keysThatNeedCheckpoints = ["k3span:helm", "k3span:cluster"];

const areHosts = (nodes: NodeOutlines): boolean =>
  Object.values(nodes).every((node) => node?.host !== undefined);

/**
 * Whether the update is large, and touches only hosts that the user already has: every step on one
 * can be repeated, so running the command again finishes the job.
 * @param file the stack's, if the request applies it
 */
export function needsNoCheckpoints(
  request: Request,
  state: StackState | undefined,
  file: FileOutline | undefined,
): boolean {
  if (request.kind !== "up" && (request.kind !== "nodes" || request.operation)) return false;
  if (keysThatNeedCheckpoints.some((key) => file?.keys.includes(key))) return false;
  const incoming = (request.kind === "up" ? file?.nodes : request.add?.nodes) ?? {};
  const newcomers = Object.keys(incoming).filter((name) => !state?.record?.memory.nodes[name]);
  const size = (state?.resources.length ?? 0) + newcomers.length * resourcesPerNode;
  if (size < manyResources || !areHosts(incoming)) return false;
  if (request.kind === "up" || !request.targeted) return !state || !hasMachines(state);
  return (request.remove ?? []).every(
    (name) => state?.record?.memory.nodes[name]?.cloud === "edge",
  );
}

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
