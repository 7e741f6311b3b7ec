import pLimit from "p-limit";
import { K3spanError } from "../../../core/errors";
import { ownerLabel } from "../../../core/k3s/config";
import { nodeOfUrn, resourceTypes } from "../../../core/state/names";
import type { NodeInfo } from "../../../core/state/outputs";
import { combinedSpec } from "../../../core/state/ownership";
import type { Context } from "../../context";
import { describeNote, findableOrphans, strandedResources } from "../../engine/interrupted";
import { NodeShell } from "../../engine/node-shell";
import type { StackState } from "../../engine/state";
import { type Workspace, withWorkspace } from "../../engine/workspace";
import { type Finding, judge, type NodeState, vipFindings } from "../../status/judge";
import { askClouds } from "../../status/machines";
import { type Observation, observe } from "../../status/observe";
import { type OpenWork, openWork, unfinishedUpgrade } from "../../status/unfinished";
import { workloadFindings } from "../../status/workloads";
import {
  type ClusterOptions,
  type ClusterSummary,
  existingCluster,
  summarize,
} from "../cluster/clusters";
import { reachApi } from "../cluster/api-access";

/** Of a failed node, only the state is known. */
export interface NodeStatus extends Partial<NodeInfo> {
  readonly state: NodeState;
  /** The release installed on its host. */
  readonly version?: string | undefined;
  /** The release that its kubelet last reported to Kubernetes. */
  readonly kubeletVersion?: string | undefined;
  /** Whether the last update passed it over. */
  readonly behind?: boolean | undefined;
  /** Whether its host has a newer kernel, or another update that only a reboot puts to use. */
  readonly needsReboot?: boolean | undefined;
  /** When its first certificate ends, in ISO 8601. */
  readonly certificatesExpire?: string | undefined;
  /** Whether it is the server that has `apiVip` now. */
  readonly holdsVip?: boolean | undefined;
  /** For a server with etcd. */
  readonly etcdHealthy?: boolean | undefined;
}

export interface StatusResult extends Omit<ClusterSummary, "nodes">, OpenWork {
  /** Whether `problems` is empty. */
  readonly healthy: boolean;
  readonly nodes: Record<string, NodeStatus>;
  readonly problems: Finding[];
}

export function status(context: Context, { cluster }: ClusterOptions): Promise<StatusResult> {
  return withWorkspace(context, async (workspace) => {
    const state = await existingCluster(workspace, cluster);
    const { record, outputs } = state;
    const [hosts, ofWorkloads] = await Promise.all([
      observeHosts(context, workspace, cluster, state),
      observeWorkloads(context, workspace, cluster, state),
    ]);
    const kubeNodes =
      [...hosts.values()].find((host) => host.kubeNodes)?.kubeNodes ??
      (await foreignNodes(context, state));
    const wanted = (record && combinedSpec(record).nodes) ?? {};
    const nodes: Record<string, NodeStatus> = {};
    const work = openWork(state);
    const upgradingTo = unfinishedUpgrade(state)?.target;
    const problems = work.unfinished.map(({ message }): Finding => ({
      code: "unfinished",
      message,
    }));

    if (!kubeNodes) {
      const message = record ? "No server's Kubernetes API could be asked." : "It is not up.";
      problems.push({ code: record ? "unreachable" : "failed", message });
    }
    for (const [name, host] of hosts) {
      const release = outputs.k3sVersion ?? "";
      const behind = record?.memory.nodes[name]?.behind?.release;
      const verdict = judge({
        name,
        wanted: wanted[name] ?? {},
        release,
        upgradingTo,
        behind,
        host,
        kubeNodes,
      });
      problems.push(...verdict.findings);
      nodes[name] = {
        ...outputs.nodes?.[name],
        state: verdict.state,
        version: host.version,
        kubeletVersion: verdict.kubeletVersion,
        behind: behind === undefined ? undefined : true,
        needsReboot: host.needsReboot || undefined,
        certificatesExpire: host.certificatesExpire?.toISOString(),
        holdsVip: host.holdsVip || undefined,
        etcdHealthy: host.etcdHealthy,
      };
    }
    const vip = record?.memory.apiVip;
    if (vip) problems.push(...vipFindings(vip, hosts));
    for (const node of state.unfinishedNodes) {
      nodes[node] = { state: "failed" };
      const message = `its add or removal has not finished. Unless that is still running, repeat it, or run "k3span remove-node ${node}".`;
      problems.push({ node, code: "failed", message });
    }
    for (const { name: node, labels } of kubeNodes?.map(({ metadata }) => metadata) ?? []) {
      if (nodes[node] || labels?.[ownerLabel] !== record?.memory.clusterId) continue;
      const message =
        "Kubernetes has this Node, and the spec does not. The next change retires it.";
      problems.push({ node, code: "stray", message });
    }
    problems.push(
      ...strandedResources(state).map(({ node, message }) => ({
        node,
        code: "interrupted" as const,
        message,
      })),
    );
    for (const stray of findableOrphans(state)) {
      const message = `an update did not finish making the ${describeNote(stray)}. If that update was killed, the next change deletes what it left.`;
      problems.push({ node: nodeOfUrn(stray.urn), code: "interrupted", message });
    }
    problems.push(...ofWorkloads);
    return {
      ...summarize(cluster, outputs),
      healthy: problems.length === 0,
      nodes,
      ...work,
      problems,
    };
  });
}

async function observeWorkloads(
  context: Context,
  workspace: Workspace,
  cluster: string,
  { outputs, record }: StackState,
): Promise<Finding[]> {
  if (!outputs.kubeconfig) return [];
  await reachApi(workspace, record);
  return workloadFindings(workspace, cluster, outputs.kubeconfig).catch((error: unknown) => {
    if (!(error instanceof K3spanError)) throw error;
    context.report({
      step: `The workloads could not be looked at. ${error.message}`,
      state: "warning",
    });
    return [];
  });
}

/** The Nodes that a server lists which k3span did not build. */
async function foreignNodes(
  context: Context,
  state: StackState,
): Promise<Observation["kubeNodes"]> {
  const access = state.resources.find(({ urn }) =>
    urn.includes(`${resourceTypes.foreignServer}$command:remote`),
  );
  return (
    access &&
    (await observe(NodeShell.ofCommands(context, "master", access), { foreign: true })).kubeNodes
  );
}

async function observeHosts(
  context: Context,
  workspace: Workspace,
  cluster: string,
  state: StackState,
): Promise<Map<string, Observation>> {
  const members = state.record?.memory.nodes ?? {};
  const limit = pLimit(32);
  const look = async (name: string): Promise<[string, Observation]> => [
    name,
    state.partOf(name, "service") ? await observe(NodeShell.of(context, state, name)) : {},
  ];
  const hosts = new Map(await Promise.all(Object.keys(members).map((it) => limit(look, it))));
  context.signal?.throwIfAborted();

  const unreachable = [...hosts.keys()].filter((node) => hosts.get(node)?.unreachable);
  for (const [node, fate] of await askClouds(workspace, cluster, state, unreachable))
    hosts.set(node, { [fate]: true });
  return hosts;
}
