// Finding the cluster that an operation is about.
import { K3spanError } from "../../core/errors";
import { parse, suggestion } from "../../core/spec/parse";
import { shaped } from "../../core/spec/values";
import { manifestStackName } from "../../core/stack/names";
import type { ClusterOutputs } from "../../core/stack/outputs";
import type { StackState } from "../engine/state";
import type { Workspace } from "../engine/workspace";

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

export async function clusterNames(workspace: Workspace): Promise<string[]> {
  return (await workspace.stackNames()).filter((name) => !name.includes(setMarker));
}

export async function existingCluster(workspace: Workspace, cluster: string): Promise<StackState> {
  const state = await workspace.state(checkClusterName(cluster));
  if (state) return state;
  const names = await clusterNames(workspace);
  const hint = suggestion(cluster, names) || `It has ${names.join(", ") || "none"}.`;
  throw new K3spanError("not-found", `This backend has no cluster named ${cluster}. ${hint}`);
}

/** The outputs of a cluster that has come up. */
export async function runningCluster(
  workspace: Workspace,
  cluster: string,
): Promise<{ outputs: ClusterOutputs; clusterId: string }> {
  const { record, outputs } = await existingCluster(workspace, cluster);
  if (record) return { outputs: outputs as ClusterOutputs, clusterId: record.memory.clusterId };
  throw new K3spanError(
    "not-found",
    `Cluster ${cluster} is not up. Add its master, or run "k3span up".`,
  );
}

export function summarize(cluster: string, outputs: Partial<ClusterOutputs> = {}): ClusterSummary {
  const { masterIp, apiEndpoint, k3sVersion, nodes } = outputs;
  return { clusterName: cluster, masterIp, apiEndpoint, k3sVersion, nodes };
}
