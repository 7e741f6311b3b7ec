import { isDeepStrictEqual } from "node:util";
import { K3spanError } from "../../../core/errors";
import { tokenPassword } from "../../../core/k3s/config";
import { filterEntries, isJsonObject, withoutUndefined } from "../../../core/objects";
import { freshInstallSteps } from "../../../core/lifecycle/operations/install";
import { checkSpec } from "../../../core/spec/check";
import { type NodeInput, type Spec, type SpecInput, specSchema } from "../../../core/spec/schema";
import { workloadKeys, type WorkloadsInput } from "../../../core/spec/workload-schemas";
import { combinedSpec, givenNodes } from "../../../core/state/ownership";
import type { NodeChange } from "../../../core/state/request";
import type { Context } from "../../context";
import type { DataLossOptions } from "../../engine/force";
import { NodeLog } from "../../engine/node-log";
import { changeCluster } from "../../engine/recovery";
import type { StackState } from "../../engine/state";
import { type Workspace, withWorkspace } from "../../engine/workspace";
import { nameForNode } from "../../names";
import { combinedOutcome, type NodeOutcome } from "../../plan";
import { applyNodeChange, checkChange } from "./change-nodes";
import { type ClusterSummary, type DryRunOptions, summarize } from "../cluster/clusters";
import {
  findCluster,
  type ForeignOptions,
  joinSettings,
  type WhichCluster,
} from "../cluster/find-cluster";
import { halfRemoved } from "./half-removed";
import { withHoldings } from "./holdings";
import { withLogins } from "./logins";
import { takeOut } from "./remove-node";

/** A node, as under `k3span:nodes`. With `count`, its name is its group's. */
export type NewNode = Readonly<NodeInput> & {
  /** @default made from `host`, or generated */
  readonly name?: string | undefined;
};

/** The call that founds a cluster sets these. Later ones may only repeat them. */
type ClusterSettings = Readonly<Omit<SpecInput, "nodes" | "pools" | "join" | keyof WorkloadsInput>>;

interface AddOptions extends WhichCluster, ForeignOptions, DryRunOptions, DataLossOptions {
  /** Makes generated names depend on this alone, so that a retry makes no second machine. */
  readonly requestId?: string | undefined;
  /** Give an added node these settings, if it has others. @default false */
  readonly update?: boolean | undefined;
  /** Where a relative `ssh.keyPath` starts. @default the current folder */
  readonly baseDir?: string | undefined;
}

export interface AddNodesOptions extends AddOptions, ClusterSettings {
  /** A list, or nodes by name as in a stack file. They are added in one update, side by side. */
  readonly nodes: readonly NewNode[] | Readonly<Record<string, NodeInput>>;
}

/** These keys mean something for a node and for a cluster. In `addNode`, they are the node's. */
const nodeKeys = ["ssh", "tags", "firewall", "proxy", "registries", "packages", "files"] as const;

export type AddNodeOptions = NewNode &
  AddOptions &
  Omit<ClusterSettings, (typeof nodeKeys)[number]>;

export interface AddNodesResult extends ClusterSummary, NodeOutcome {
  /** The nodes of the call in its order, with each group as its members. */
  readonly names: string[];
  /** Those that were not there before. */
  readonly added: string[];
  /** Those that `update` gave other settings. */
  readonly updated: string[];
  /** Whether these are the cluster's first nodes. */
  readonly founded: boolean;
  readonly dryRun: boolean;
}

export interface AddNodeResult extends Omit<AddNodesResult, "added"> {
  /** The node's name, or its group's. */
  readonly name: string;
  /** False when the node was there already. */
  readonly added: boolean;
}

export async function addNode(context: Context, options: AddNodeOptions): Promise<AddNodeResult> {
  const batch = asBatch(options);
  const [node] = batch.nodes as [NewNode];
  const name = node.name ?? nameForNode(node, 0, options.requestId);
  const result = await addNodes(context, { ...batch, nodes: [{ ...node, name }] });
  return { ...result, name, added: result.added.length > 0 };
}

const optionKeys: readonly (keyof AddOptions)[] = [
  ...(["cluster", "masterIp", "token", "masterSsh"] as const),
  ...(["requestId", "update", "baseDir", "dryRun", "allowDataLoss"] as const),
];

/** Parts one node's keys from those of its call and its cluster. */
function asBatch(options: AddNodeOptions): AddNodesOptions {
  const clusterKeys = Object.keys(specSchema.shape).filter(
    (key) => !["nodes", "join", ...workloadKeys, ...nodeKeys].includes(key),
  );
  const notTheNodes = [...optionKeys, ...clusterKeys];
  const given: Record<string, unknown> = withoutUndefined({ ...options });
  return {
    ...filterEntries(given, (_, key) => notTheNodes.includes(key)),
    nodes: [filterEntries(given, (_, key) => !notTheNodes.includes(key)) as NewNode],
  };
}

export async function addNodes(
  context: Context,
  options: AddNodesOptions,
  { poolsSeen }: Pick<NodeChange, "poolsSeen"> = {},
): Promise<AddNodesResult> {
  const { dryRun = false, update, allowDataLoss, baseDir = process.cwd() } = options;
  const request = requestedSpec(options);
  // Mistakes are found before any backend is opened. Only the keys wait for what the cluster has settled.
  const { nodes: requested = {} } = checkSpec(request, baseDir, { partial: true, keysLater: true });
  const names = Object.keys(requested);
  const hasMaster = Object.values(requested).some(({ role }) => role === "master");

  return withWorkspace(context, async (workspace) => {
    const cluster = await findCluster(workspace, options, hasMaster ? "default" : undefined);
    const read = (): Promise<StackState | undefined> =>
      settledState(workspace, cluster, hasMaster || dryRun);
    return changeCluster(workspace, { cluster, dryRun }, read, async (state) => {
      const join = hasMaster ? undefined : joinSettings(cluster, state, options, baseDir);
      if (!hasMaster && !join) refuseStranger(cluster, state, options, names);
      if (state && !state.record) refuseLeftovers(cluster, state, names);
      const given = await withLogins(context, request, state, options);
      const change = {
        add: withoutUndefined({ ...given, join }),
        update,
        allowDataLoss,
        poolsSeen,
      };
      checkChange(state, change);

      const leaving = await halfRemoved(context, state, names, dryRun);
      if (leaving.length > 0) checkChange(state, { remove: leaving });
      const outcome = { ...compare(state, given, leaving), names, founded: !state?.record, dryRun };
      const known = state?.record && combinedSpec(state.record).join;
      const hasNewLogin = join?.ssh !== undefined && !isDeepStrictEqual(join.ssh, known?.ssh);
      const isThere = outcome.added.length + outcome.updated.length === 0 && !hasNewLogin;
      if (join && !join.ssh && !known?.ssh && !known?.token && !given.k3s?.version) {
        const step = `No k3s version is given, so the stable one is installed. It must not be newer than that of ${join.host}.`;
        context.report({ step, state: "warning" });
      }
      if (isThere)
        return { ...summarize(cluster, state?.outputs), ...outcome, plan: [], skipped: [] };

      if (!state) await (dryRun ? workspace.createForPreview(cluster) : workspace.create(cluster));
      const [removalLog, nodeLog] = [new NodeLog(), new NodeLog()];
      if (state && leaving.length > 0) {
        const step = `${dryRun ? "Would finish" : "Finishing"} the removal of ${leaving.join(", ")} first, which was cut short.`;
        context.report({ step, state: "warning" });
        const removal = { remove: leaving, allowDataLoss };
        await takeOut(context, workspace, cluster, state, removal, { dryRun, nodeLog: removalLog });
        if (!dryRun) state = await workspace.state(cluster);
      }
      const { outputs } = await applyNodeChange(context, workspace, cluster, state, change, {
        dryRun,
        nodeLog,
      });
      // A preview still finds their resources in the state, and so cannot tell that they start anew.
      const steps = freshInstallSteps(state?.record?.memory.tailnet !== undefined);
      for (const node of dryRun ? leaving : [])
        nodeLog.onPlan({ node, action: "install", steps, changes: [] });
      const both = combinedOutcome(removalLog.outcome, nodeLog.outcome);
      const nodes =
        dryRun && state?.record ? await withHoldings(context, state.record, both) : both;
      return { ...summarize(cluster, outputs), ...outcome, ...nodes };
    });
  });
}

/** Still unchecked. */
function requestedSpec(options: AddNodesOptions): object {
  const { nodes, requestId } = options;
  const entries = Object.entries((nodes instanceof Object ? nodes : {}) as Record<string, NewNode>);
  if (entries.length === 0 || !entries.every(([, node]) => isJsonObject(node)))
    throw new K3spanError("invalid-input", "nodes: expected a list of one or more nodes.");
  if (requestId === "") throw new K3spanError("invalid-input", "The request id is empty.");
  const named = entries.map(([key, { name, ...node }], index) => {
    const fallback = Array.isArray(nodes) ? nameForNode(node, index, requestId) : key;
    return [name ?? fallback, node] as const;
  });
  const twice = named.find(([name], index) => named.findIndex(([it]) => it === name) < index);
  if (twice) throw new K3spanError("invalid-input", `nodes: ${twice[0]} is listed twice.`);

  const settings = filterEntries(
    withoutUndefined({ ...options }) as Record<string, unknown>,
    (_, key) => !(optionKeys as readonly string[]).includes(key),
  );
  const stray = [...workloadKeys, "join", "pools"].find((key) => key in settings);
  if (stray) throw new K3spanError("invalid-input", `${stray}: only a stack file takes this key.`);
  return { ...settings, nodes: Object.fromEntries(named) };
}

/** A joiner that finds the cluster being founded fails here for the lock, and so waits its turn. */
async function settledState(
  workspace: Workspace,
  cluster: string,
  asItIs: boolean,
): Promise<StackState | undefined> {
  const state = await workspace.state(cluster);
  if (asItIs || !state || state.record) return state;
  await workspace.refuseIfLocked(cluster);
  return workspace.state(cluster);
}

/** The first update of a cluster keeps no record until it is through, and a second would delete its nodes. */
function refuseLeftovers(cluster: string, state: StackState, names: readonly string[]): void {
  const mayHaveK3s = (name: string): boolean =>
    state.incomingNodes.includes(name) || state.partOf(name, "host") !== undefined;
  const others = state.nodes.filter((name) => !names.includes(name) && mayHaveK3s(name));
  if (others.length === 0) return;
  throw new K3spanError(
    "refused",
    `Cluster ${cluster} is half made, with ${others.join(", ")}. Repeat the call that began it, or clear it with "k3span destroy".`,
  );
}

function refuseStranger(
  cluster: string,
  state: StackState | undefined,
  { masterIp, token }: AddNodesOptions,
  names: readonly string[],
): void {
  const nodes = names.join(", ");
  if (!state?.record) {
    throw new K3spanError(
      "not-found",
      `Cluster ${cluster} has no master yet, so ${nodes} cannot join. Add a master first.`,
    );
  }
  if (masterIp && !state.hasServerAt(masterIp)) {
    throw new K3spanError(
      "refused",
      `${masterIp} is not a server of cluster ${cluster}, so ${nodes} was not added.`,
    );
  }
  if (token && tokenPassword(token) !== state.record.memory.token) {
    throw new K3spanError(
      "refused",
      `The token is not that of cluster ${cluster}, so ${nodes} was not added. Leave it out; k3span knows it.`,
    );
  }
}

function compare(
  state: StackState | undefined,
  { nodes = {} }: Spec,
  leaving: readonly string[],
): Pick<AddNodesResult, "added" | "updated"> {
  const { record } = state ?? {};
  const before = filterEntries(
    record ? givenNodes(record) : {},
    (_, name) => !leaving.includes(name),
  );
  const entries = Object.entries(nodes);
  const added = entries.filter(([name]) => !Object.hasOwn(before, name));
  const updated = entries
    .filter(([name, node]) => Object.hasOwn(before, name) && !isDeepStrictEqual(before[name], node))
    .map(([name]) => name);
  return { added: added.map(([name]) => name), updated };
}
