// The update behind deploy-manifests and registry-secrets.
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { K3spanError } from "../../../core/errors";
import { withApi } from "../../../core/kube/api";
import { inspectObjects } from "../../../core/kube/inspect-objects";
import { isReleaseId } from "../../../core/manifests/releases";
import { renderWorkloads } from "../../../core/manifests/render";
import { maskSecretsOf } from "../../../core/values/secrets";
import type { WorkloadSet } from "../../../core/manifests/workload-set";
import { digest } from "../../../core/objects";
import type { WorkloadsSpec } from "../../../core/spec/workload-schemas";
import { manifestStackName, setOwner } from "../../../core/state/names";
import { combinedSpec, factsOf } from "../../../core/state/ownership";
import type { Context } from "../../context";
import { type ObjectChanges, objectsThat } from "../../engine/changes";
import { retryOnConflict } from "../../engine/conflicts";
import type { StackState } from "../../engine/state";
import { withWorkspace, type Workspace } from "../../engine/workspace";
import { applyNodeChange } from "../nodes/change-nodes";
import { kubeconfigOf, runningCluster } from "../cluster/clusters";
import { findCluster, joinSettings } from "../cluster/find-cluster";
import {
  belongsTo,
  holdsKubeconfig,
  objectsOf,
  type SetOptions,
  type SetResult,
} from "./manifest-sets";
import { hasDrifted, wasApplied } from "./set-drift";
import { deleteUnstored, type LiveSet, settleRemoved, unstored } from "./removed-from-set";
import { reachApi } from "../cluster/api-access";

interface Target extends Omit<LiveSet, "state"> {
  readonly cluster: string;
  readonly name: string;
  /** Undefined for a new set. */
  readonly state: StackState | undefined;
  readonly dryRun: boolean;
}

const maxStackName = 100;

export function deploySet(
  context: Context,
  options: SetOptions,
  name: string,
  spec: WorkloadsSpec,
  baseDir: string,
): Promise<SetResult> {
  const { dryRun = false } = options;
  const draft = withoutCluster(spec, baseDir);
  return withWorkspace(context, async (workspace) => {
    const cluster = await findCluster(workspace, options);
    const stack = manifestStackName(cluster, name);
    if (stack.length > maxStackName)
      throw new K3spanError(
        "invalid-input",
        `The set's stack would be ${stack}, and Pulumi takes ${maxStackName} characters. Give a shorter --name.`,
      );
    const outcome = { clusterName: cluster, name, dryRun };
    if (!(await reachForeign(context, workspace, cluster, options)))
      return {
        ...outcome,
        objects: all(context, draft ?? renderWorkloads(spec, baseDir), "created"),
      };

    const objects = await workspace.whenFree(stack, async () => {
      const [{ clusterId, record, outputs }, stored] = await Promise.all([
        runningCluster(workspace, cluster),
        workspace.state(stack),
      ]);
      const kubeconfig = kubeconfigOf(outputs);
      await reachApi(workspace, record);
      const workloads = draft ?? renderWorkloads(spec, baseDir, () => factsOf(cluster, record));
      const state = stored && belongsTo(stored, clusterId) ? stored : undefined;
      if (stored && !state && !dryRun) await workspace.remove(stack, { force: true });
      const target = { cluster, name, stack, state, owner: setOwner(name), kubeconfig, dryRun };
      return bringInLine(context, workspace, target, workloads);
    });
    return { ...outcome, objects };
  }).catch((error: Error) => {
    // Kubernetes repeats a value that it refuses.
    error.message = maskSecretsOf(spec, error.message);
    error.stack &&= maskSecretsOf(spec, error.stack);
    throw error;
  });
}

async function bringInLine(
  context: Context,
  workspace: Workspace,
  target: Target,
  wanted: WorkloadSet,
): Promise<ObjectChanges> {
  const { cluster, name, stack, state, owner, kubeconfig, dryRun } = target;
  if (!state && dryRun) {
    const { warnings } = await withApi(kubeconfig, (api) =>
      inspectObjects(api, wanted, { owner, isDryRun: true, makesAllItNeeds: true }),
    );
    return all(context, { ...wanted, notes: [...wanted.notes, ...warnings] }, "created");
  }
  const receipt = { digest: digest(JSON.stringify([wanted.steps, kubeconfig])), run: randomUUID() };
  const drifted =
    state && (await withApi(kubeconfig, (api) => hasDrifted(api, state, wanted, owner)));
  if (state && !drifted && wasApplied(state, receipt.digest)) {
    // An update that was killed has left no trace in the state.
    const others = await withApi(kubeconfig, (api) => unstored(api, owner, new Set(idsOf(wanted))));
    if (others.length === 0) return all(context, wanted, "unchanged");
  }

  if (!state) await workspace.create(stack);
  const deleted = state
    ? await settleRemoved(workspace, { ...target, state }, { staying: idsOf(wanted), dryRun })
    : [];
  const lastReleases = objectsOf(state?.resources ?? []).filter(isReleaseId);
  const request = {
    kind: "manifests",
    cluster,
    set: name,
    workloads: wanted,
    lastReleases,
    receipt,
  } as const;
  // A refresh goes by the stored kubeconfig.
  const refresh = drifted && holdsKubeconfig(state, kubeconfig);
  // The inventory tells of the objects that a killed update made, but Helm's releases need the state.
  const skipCheckpoints = lastReleases.length === 0 && !idsOf(wanted).some(isReleaseId);
  const { log } = await retryOnConflict(() =>
    workspace.update(stack, request, { dryRun, refresh, skipCheckpoints }),
  );
  if (!dryRun) await deleteUnstored(kubeconfig, deleted);
  const ofState = objectsOf(state?.resources ?? []);
  const ofReleases = log.objects.deleted.filter((id) => !ofState.includes(id));
  return { ...log.objects, deleted: [...deleted.map(({ id }) => id), ...ofReleases].sort() };
}

function idsOf({ steps }: WorkloadSet): string[] {
  return steps.map(({ id }) => id);
}

/** The result where no update runs, and so none tells what was skipped. */
function all(
  { report }: Context,
  set: WorkloadSet,
  change: "created" | "unchanged",
): ObjectChanges {
  for (const step of set.notes) report({ step, state: "warning" });
  return objectsThat(change, idsOf(set));
}

/** So that a mistake shows before Pulumi has started. Undefined if the cluster's facts are needed. */
function withoutCluster(spec: WorkloadsSpec, baseDir: string): WorkloadSet | undefined {
  let needsFacts = false;
  try {
    const set = renderWorkloads(spec, baseDir, () => {
      needsFacts = true;
      throw new Error("The cluster is not known yet.");
    });
    return needsFacts ? undefined : set;
  } catch (error) {
    if (needsFacts) return undefined;
    throw error;
  }
}

/** Stores the login to a server that k3span did not build. False if a dry run left that undone. */
async function reachForeign(
  context: Context,
  workspace: Workspace,
  cluster: string,
  options: SetOptions,
): Promise<boolean> {
  if (!options.masterSsh) return true;
  return workspace.whenFree(cluster, async () => {
    const state = await workspace.state(cluster);
    const join = joinSettings(cluster, state, options, process.cwd());
    const known = state?.record && combinedSpec(state.record).join?.ssh;
    if (!join || isDeepStrictEqual(join.ssh, known)) return true;
    if (options.dryRun) return known !== undefined;
    if (!state) await workspace.create(cluster);
    await applyNodeChange(context, workspace, cluster, state, { add: { join } });
    return true;
  });
}
