// A named set of objects has a stack of its own, so it prunes only itself and holds up no node change.
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { K3spanError } from "../../core/errors";
import type { ManifestSet } from "../../core/manifests/read";
import { resolveUserPath } from "../../core/paths";
import { parse } from "../../core/spec/parse";
import { shaped } from "../../core/spec/values";
import { manifestStackName } from "../../core/stack/names";
import { combinedSpec } from "../../core/stack/ownership";
import type { Context } from "../context";
import type { StackState } from "../engine/state";
import type { Changes } from "../engine/update-log";
import { type Workspace, withWorkspace } from "../engine/workspace";
import { applyNodeChange } from "./change-nodes";
import { type DryRunOptions, kubeconfigOf, runningCluster } from "./clusters";
import { findCluster, type ForeignOptions, joinSettings, type WhichCluster } from "./find-cluster";

export interface SetOptions
  extends WhichCluster, Pick<ForeignOptions, "masterSsh">, DryRunOptions {}

export interface SetResult {
  readonly clusterName: string;
  /** The set's name. */
  readonly name: string;
  readonly objects: Changes;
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
  manifests: ManifestSet,
): Promise<SetResult> {
  const { dryRun = false } = options;
  return withWorkspace(context, async (workspace) => {
    const cluster = await findCluster(workspace, options);
    const stack = manifestStackName(cluster, name);
    const outcome = { clusterName: cluster, name, dryRun };
    const created = manifests.manifests.map(({ id }) => id).sort();
    const allNew = { ...outcome, objects: { created, changed: [], deleted: [] } };
    if (!(await reachForeign(context, workspace, cluster, options))) return allNew;

    const [{ clusterId, outputs }, state] = await Promise.all([
      runningCluster(workspace, cluster),
      workspace.state(stack),
    ]);
    kubeconfigOf(outputs);
    const isNew = !state || !belongsTo(state, clusterId);
    if (isNew && dryRun) return allNew;
    if (isNew && state) await workspace.remove(stack, { force: true });
    const request = { kind: "manifests", cluster, set: name, manifests } as const;
    const { log } = await workspace.whenFree(stack, async () => {
      if (isNew) await workspace.create(stack);
      return workspace.update(stack, request, { dryRun });
    });
    return { ...outcome, objects: log.objects };
  });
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
