// A named set of objects has a stack of its own, so it prunes only itself and holds up no node change.
import { randomUUID } from "node:crypto";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { K3spanError } from "../../core/errors";
import { withApi } from "../../core/manifests/live/api";
import { survey } from "../../core/manifests/live/survey";
import { isReleaseId } from "../../core/manifests/releases";
import { renderWorkloads } from "../../core/manifests/render";
import { maskSecrets, secretsOf } from "../../core/manifests/values";
import type { WorkloadSet } from "../../core/manifests/workload-set";
import { resolveUserPath } from "../../core/paths";
import { digest } from "../../core/records";
import { parse } from "../../core/spec/parse";
import { shaped } from "../../core/spec/values";
import type { WorkloadsSpec } from "../../core/spec/workload-schemas";
import { manifestStackName, objectOfUrn, setOwner } from "../../core/stack/names";
import { combinedSpec, factsOf } from "../../core/stack/ownership";
import type { Context } from "../context";
import { pastConflicts } from "../engine/conflicts";
import { revealed, type StackState } from "../engine/state";
import { type ObjectChanges, objectsThat } from "../engine/update-log";
import { type Workspace, withWorkspace } from "../engine/workspace";
import { applyNodeChange } from "./change-nodes";
import { type DryRunOptions, kubeconfigOf, runningCluster } from "./clusters";
import { findCluster, type ForeignOptions, joinSettings, type WhichCluster } from "./find-cluster";
import { hasDrifted, wasApplied } from "./set-drift";

export interface SetOptions
  extends WhichCluster, Pick<ForeignOptions, "masterSsh">, DryRunOptions {}

export interface SetResult {
  readonly clusterName: string;
  /** The set's name. */
  readonly name: string;
  readonly objects: ObjectChanges;
  readonly dryRun: boolean;
}

const nameSchema = shaped(
  /^[\w-]{1,63}$/,
  "a set's name: use up to 63 letters, digits, hyphens and underscores",
);

export function setName({ name, folder }: { name?: string; folder?: string }): string {
  if (name === undefined && folder === undefined)
    throw new K3spanError("invalid-input", "Give the set's name, or its folder.");
  const ofFolder = path.basename(resolveUserPath(process.cwd(), folder ?? ""));
  return parse(nameSchema, name ?? ofFolder.replace(/[^\w-]/g, "-"), "The set's name");
}

export function setsOf(cluster: string, stacks: readonly string[]): string[] {
  const prefix = manifestStackName(cluster, "");
  return stacks.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
}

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
    const owner = setOwner(name);
    const outcome = { clusterName: cluster, name, dryRun };
    const all = ({ steps, notes }: WorkloadSet, change: "created" | "unchanged"): SetResult => {
      for (const step of notes) context.report({ step, state: "warning" });
      return {
        ...outcome,
        objects: objectsThat(
          change,
          steps.map(({ id }) => id),
        ),
      };
    };
    if (!(await reachForeign(context, workspace, cluster, options)))
      return all(draft ?? renderWorkloads(spec, baseDir), "created");

    const [{ clusterId, record, outputs }, stored] = await Promise.all([
      runningCluster(workspace, cluster),
      workspace.state(stack),
    ]);
    const kubeconfig = kubeconfigOf(outputs);
    const workloads = draft ?? renderWorkloads(spec, baseDir, () => factsOf(cluster, record));
    const state = stored && belongsTo(stored, clusterId) ? stored : undefined;
    if (!state && dryRun) {
      await withApi(kubeconfig, (api) => survey(api, workloads, owner));
      return all(workloads, "created");
    }

    const receipt = {
      digest: digest(JSON.stringify([workloads.steps, kubeconfig])),
      run: randomUUID(),
    };
    const drifted =
      state && (await withApi(kubeconfig, (api) => hasDrifted(api, state, workloads, owner)));
    if (state && !drifted && wasApplied(state, receipt.digest)) return all(workloads, "unchanged");

    if (stored && !state) await workspace.remove(stack, { force: true });
    const lastReleases = (state ? objectsOf(state) : []).filter(isReleaseId);
    const request = {
      kind: "manifests",
      cluster,
      set: name,
      workloads,
      lastReleases,
      receipt,
    } as const;
    const { log } = await workspace
      .whenFree(stack, async () => {
        if (!state) await workspace.create(stack);
        // A refresh goes by the stored kubeconfig, which may lead nowhere by now.
        const refresh = drifted && holdsKubeconfig(state, kubeconfig);
        return pastConflicts(() =>
          workspace.update(stack, request, { dryRun, refresh, skipCheckpoints: true }),
        );
      })
      .catch((error: Error) => {
        // Kubernetes repeats a value that it refuses.
        error.message = maskSecrets(error.message, secretsOf(spec));
        throw error;
      });
    return { ...outcome, objects: log.objects };
  });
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

/** The ids of a stack's objects and releases. */
export function objectsOf({ resources }: Pick<StackState, "resources">): string[] {
  return resources.flatMap(({ urn }) => objectOfUrn(urn) ?? []);
}

function holdsKubeconfig({ resources }: StackState, kubeconfig: string): boolean {
  const provider = resources.find(({ type }) => type === "pulumi:providers:kubernetes");
  return revealed(provider?.inputs).kubeconfig === kubeconfig;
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

/** Deletes the objects that a set made, and then its stack. */
export async function dropSet(
  workspace: Workspace,
  stack: string,
  set: StackState | undefined,
  clusterId: string | undefined,
): Promise<void> {
  const isLive = set !== undefined && belongsTo(set, clusterId);
  if (isLive) await workspace.whenFree(stack, () => workspace.destroy(stack));
  await workspace.remove(stack, { force: !isLive });
}

/** False for a set that outlived its cluster, whose objects are therefore gone. */
export function belongsTo(set: StackState, clusterId: string | undefined): boolean {
  return set.resources.every(
    ({ inputs }) => (inputs?.clusterIdentifier ?? clusterId) === clusterId,
  );
}
