import { existsSync } from "node:fs";
import { handledVariable } from "../../../core/kube/destroy-guard";
import { holdingsOf, type LocalVolume } from "../../../core/lifecycle/holdings";
import { apiServer } from "../../../core/lifecycle/servers";
import { K3spanError, problemsError } from "../../../core/errors";
import { removalProblems } from "../../../core/lifecycle/transitions";
import { refuseDuringAdoption } from "../../../core/state/adoption";
import { manifestStackName, nodeOfUrn, resourceTypes, setOwner } from "../../../core/state/names";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import { type ForceOptions, type NotCleaned, retryWithoutDeadHosts } from "../../engine/force";
import { uninstallUnsaved } from "../../engine/incoming-hosts";
import { strandedResources, undoInterruptedInstalls } from "../../engine/interrupted";
import { guardHosts } from "../../engine/node-shell";
import { stackFile } from "../../engine/project";
import { changeCluster } from "../../engine/recovery";
import type { StackState } from "../../engine/state";
import { withWorkspace, type Workspace } from "../../engine/workspace";
import type { PlannedStep } from "../../plan";
import { clearCloudLeftovers, type CloudLeftovers } from "./cloud-leftovers";
import { type ClusterOptions, type DryRunOptions, existingCluster } from "./clusters";
import { shellsOf } from "../nodes/holdings";
import { belongsTo, dropSet, setsOf } from "../workloads/manifest-sets";
import { prepareRemoval } from "../workloads/set-removal";
import { reachApi } from "./api-access";

export interface DestroyOptions extends ClusterOptions, DryRunOptions, ForceOptions {}

export interface DestroyResult extends CloudLeftovers {
  readonly clusterName: string;
  /** The nodes whose hosts were cleaned. */
  readonly removed: string[];
  /** The `deploy-manifests` sets that went with them. */
  readonly manifestSets: string[];
  /** In a dry run: the local volumes that would go, as far as a server could say. */
  readonly volumes: LocalVolume[];
  /** With `force`: the hosts that could not be cleaned. */
  readonly notCleaned: NotCleaned[];
  readonly plan: PlannedStep[];
  readonly dryRun: boolean;
}

export function destroy(context: Context, options: DestroyOptions): Promise<DestroyResult> {
  // The cluster is going anyway, so an API that no longer answers need not hold up its sets.
  const env = { ...context.env, PULUMI_K8S_DELETE_UNREACHABLE: "true", [handledVariable]: "true" };
  return withWorkspace({ ...context, env }, (workspace) =>
    changeCluster(workspace, options, existingCluster, (state) =>
      takeDown(context, workspace, state, options),
    ),
  );
}

async function takeDown(
  context: Context,
  workspace: Workspace,
  state: StackState,
  { cluster, force, dryRun = false }: DestroyOptions,
): Promise<DestroyResult> {
  refuseHarm(cluster, state);
  const { nodes, record } = state;
  await reachApi(workspace, record);
  const manifestSets = setsOf(cluster, await workspace.stackNames());
  // A cluster that k3span did not build lives on, so its nodes leave it in good order.
  const plan = removalPlan(state, record?.memory.joined?.hasLogin === true);
  const result = {
    clusterName: cluster,
    removed: nodes,
    manifestSets,
    volumes: dryRun && record ? await volumesOn(context, record, nodes) : [],
    ...(await clearCloudLeftovers(context, state, { dryRun, force })),
    notCleaned: [],
    plan,
    dryRun,
  };
  if (dryRun) return result;

  // First, while every node runs, so that controllers can release what they hold outside.
  for (const name of manifestSets) {
    const stack = manifestStackName(cluster, name);
    const set = await workspace.state(stack);
    // A cluster that k3span did not build lives on, and others' objects with it.
    const { kubeconfig } = state.outputs;
    if (record?.memory.joined && kubeconfig && set && belongsTo(set, record.memory.clusterId)) {
      const live = { stack, state: set, owner: setOwner(name), kubeconfig };
      await prepareRemoval(context, workspace, live, { dryRun }).catch((error: unknown) => {
        if (!(error instanceof K3spanError && error.code === "unreachable")) throw error;
      });
    }
    await dropSet(workspace, { cluster, stack }, set, state).catch((error: Error) => {
      // The provider makes that exception for no Helm release.
      if (!force && !error.message.includes("Helm Release with unreachable cluster")) throw error;
      return workspace.remove(stack, { force: true });
    });
  }
  await guardHosts(context, state, nodes);
  // Before the destroy, which drops the note of them.
  await uninstallUnsaved(context, state, nodes);
  const { notCleaned } = await retryWithoutDeadHosts(workspace, cluster, state, force, () =>
    workspace.whenFree(cluster, () => workspace.destroy(cluster)),
  );
  await undoInterruptedInstalls(context, state, nodes);
  for (const { node, message: step } of strandedResources(state))
    context.report({ node, step, state: "warning" });
  // A stack file's secrets may only open with its stack.
  if (!existsSync(stackFile(context.project, cluster))) await workspace.remove(cluster);
  return { ...result, notCleaned };
}

/** A destroy runs no program that could give a plan, and deletes all that the state has. */
function removalPlan(state: StackState, drains: boolean): PlannedStep[] {
  return state.nodes.flatMap((node) => {
    const hasMachine = state.resources.some(
      ({ urn, type }) => type === resourceTypes.machine && nodeOfUrn(urn) === node,
    );
    const last = { node, action: hasMachine ? "delete-machine" : "uninstall" } as const;
    return drains && state.record?.memory.nodes[node] ? [{ node, action: "drain" }, last] : [last];
  });
}

async function volumesOn(
  context: Context,
  record: ClusterRecord,
  nodes: readonly string[],
): Promise<LocalVolume[]> {
  try {
    const server = await apiServer(shellsOf(context, record), { waitSeconds: 0 });
    return server ? (await holdingsOf(server, nodes)).volumes : [];
  } catch (error) {
    if (!(error instanceof K3spanError)) throw error;
    context.report({ step: "No server could say which volumes the nodes hold.", state: "warning" });
    return [];
  }
}

function refuseHarm(cluster: string, { record }: StackState): void {
  if (!record) return;
  refuseDuringAdoption(record);
  const problems = removalProblems(Object.keys(record.memory.nodes), record.memory);
  if (problems.length > 0)
    throw problemsError("refused", `Cluster ${cluster} was not destroyed`, problems);
}
