// Finding the cluster that an operation is about.
import pLimit from "p-limit";
import { K3spanError } from "../../../core/errors";
import { parse, suggestion } from "../../../core/spec/parse";
import { shaped } from "../../../core/values/schemas";
import { manifestStackName } from "../../../core/state/names";
import type { ClusterOutputs } from "../../../core/state/outputs";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import { describeBackend, localBackend } from "../../engine/backend";
import { stacksIn } from "../../engine/damage";
import { hasServerAt, type StackState } from "../../engine/state";
import { type Workspace, withWorkspace } from "../../engine/workspace";

export interface ClusterOptions {
  /** The cluster's name, which is its stack's. */
  readonly cluster: string;
}

export interface DryRunOptions {
  /** Check, and say what would change, changing nothing. @default false */
  readonly dryRun?: boolean | undefined;
}

/** A cluster's outputs without its secrets. Only the name is known before the cluster is made. */
export type ClusterSummary = Pick<ClusterOutputs, "clusterName"> &
  Partial<Omit<ClusterOutputs, "kubeconfig" | "k3sToken">>;

const setMarker = manifestStackName("", "");

const clusterNameSchema = shaped(
  /^\w[\w.-]{0,62}$/,
  "a cluster name: use up to 63 letters, digits, hyphens, underscores and dots",
).refine((name) => !name.includes(setMarker), `must not contain "${setMarker}"`);

export function checkClusterName(name: unknown): string {
  return parse(clusterNameSchema, name, "The cluster's name");
}

export function isCluster(stack: string): boolean {
  return !stack.includes(setMarker);
}

export async function clusterNames(workspace: Workspace): Promise<string[]> {
  return (await workspace.stackNames()).filter(isCluster);
}

/** On a shared backend, some stacks have another's passphrase. Those are undefined, unless all are. */
export async function readableStates(
  workspace: Workspace,
  names: readonly string[],
  onUnreadable: (error: unknown) => void = () => undefined,
): Promise<Map<string, StackState | undefined>> {
  const limit = pLimit(4);
  const reads = names.map((name) => limit(() => workspace.state(name)));
  const states = await Promise.all(reads.map((read) => read.catch(() => undefined)));
  if (!states.some(Boolean)) await reads[0];
  for (const read of reads) await read.catch(onUnreadable);
  return new Map(names.map((name, index) => [name, states[index]]));
}

export async function existingCluster(workspace: Workspace, cluster: string): Promise<StackState> {
  const state = await workspace.state(checkClusterName(cluster));
  if (state) return state;
  throw noSuchCluster(workspace.context, cluster, await workspace.stackNames());
}

export function noSuchCluster(
  { backend, home }: Context,
  cluster: string,
  stacks: readonly string[],
): K3spanError {
  const names = stacks.filter(isCluster);
  const isHidden =
    !backend.isOwn && stacksIn(localBackend(home, {}).folder ?? "").includes(cluster);
  const hint = isHidden
    ? "k3span's own backend has one. To use that, log out of Pulumi and unset PULUMI_BACKEND_URL."
    : suggestion(cluster, names) || `It has ${names.join(", ") || "none"}.`;
  return new K3spanError(
    "not-found",
    `The ${describeBackend(backend)} has no cluster named ${cluster}. ${hint}`,
  );
}

/** Those with a server at `address`. One whose secrets do not open must not pass for a stranger's. */
export async function clustersAt(
  workspace: Workspace,
  names: readonly string[],
  address: string,
): Promise<string[]> {
  const limit = pLimit(4);
  const outputs = await Promise.all(names.map((name) => limit(() => workspace.plainOutputs(name))));
  const found = names.filter((_, index) => hasServerAt(outputs[index] ?? {}, address));
  if (found.length <= 1) return found;
  // Others who share the backend may use the same private addresses.
  const states = await readableStates(workspace, found);
  return found.filter((name) => states.get(name));
}

/** The outputs of a cluster that has come up. */
export async function runningCluster(
  workspace: Workspace,
  cluster: string,
): Promise<{
  state: StackState;
  record: ClusterRecord;
  outputs: ClusterOutputs;
  clusterId: string;
}> {
  const state = await existingCluster(workspace, cluster);
  const { record, outputs } = state;
  if (record)
    return {
      state,
      record,
      outputs: outputs as ClusterOutputs,
      clusterId: record.memory.clusterId,
    };
  throw new K3spanError(
    "not-found",
    `Cluster ${cluster} is not up. Add its master, or run "k3span up".`,
  );
}

export function outputs(context: Context, { cluster }: ClusterOptions): Promise<ClusterOutputs> {
  return withWorkspace(
    context,
    async (workspace) => (await runningCluster(workspace, cluster)).outputs,
  );
}

export function kubeconfigOf({ kubeconfig, masterIp }: ClusterOutputs): string {
  if (kubeconfig) return kubeconfig;
  throw new K3spanError(
    "refused",
    `k3span did not build the server at ${masterIp}, and has no login there to fetch a kubeconfig with. Give one (--master-ssh-user, --master-ssh-key).`,
  );
}

export function summarize(cluster: string, outputs: Partial<ClusterOutputs> = {}): ClusterSummary {
  const { masterIp, apiEndpoint, k3sVersion, nodes } = outputs;
  return { clusterName: cluster, masterIp, apiEndpoint, k3sVersion, nodes };
}
