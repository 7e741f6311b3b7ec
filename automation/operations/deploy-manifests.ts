import path from "node:path";
import { readManifests } from "../../core/manifests/read";
import { resolveUserPath } from "../../core/paths";
import { parse } from "../../core/spec/parse";
import { shaped } from "../../core/spec/values";
import { manifestStackName } from "../../core/stack/names";
import type { Context } from "../context";
import type { StackState } from "../engine/state";
import type { Changes } from "../engine/update-log";
import { withWorkspace } from "../engine/workspace";
import { type ClusterOptions, type DryRunOptions, runningCluster } from "./clusters";

export interface DeployManifestsOptions extends ClusterOptions, DryRunOptions {
  readonly folder: string;
  /** The set's name. Deploying a set again prunes what has left it. @default the folder's name */
  readonly name?: string | undefined;
  /** Wait until the workloads' pods are ready. @default true */
  readonly wait?: boolean | undefined;
}

export interface DeployManifestsResult {
  readonly clusterName: string;
  /** The set's name. */
  readonly name: string;
  readonly objects: Changes;
  readonly dryRun: boolean;
}

const setName = shaped(
  /^[\w-]{1,63}$/,
  "a set's name: use up to 63 letters, digits, hyphens and underscores",
);

export async function deployManifests(
  context: Context,
  options: DeployManifestsOptions,
): Promise<DeployManifestsResult> {
  const { cluster, wait = true, dryRun = false } = options;
  const folder = { path: resolveUserPath(process.cwd(), options.folder), wait };
  const name = parse(
    setName,
    options.name ?? path.basename(folder.path).replace(/[^\w-]/g, "-"),
    "The set's name",
  );
  const { manifests } = readManifests([folder], process.cwd());
  const stack = manifestStackName(cluster, name);

  return withWorkspace(context, async (workspace) => {
    const [{ clusterId }, state] = await Promise.all([
      runningCluster(workspace, cluster),
      workspace.state(stack),
    ]);
    const isNew = !state || !belongsTo(state, clusterId);
    const outcome = { clusterName: cluster, name, dryRun };
    if (isNew && dryRun) {
      return {
        ...outcome,
        objects: { created: manifests.map(({ id }) => id).sort(), changed: [], deleted: [] },
      };
    }
    if (isNew && state) await workspace.remove(stack, { force: true });
    if (isNew) await workspace.create(stack);
    const request = { kind: "manifests", cluster, set: name, folder } as const;
    const { log } = await workspace.whenFree(stack, () =>
      workspace.update(stack, request, { dryRun }),
    );
    return { ...outcome, objects: log.objects };
  });
}

/** False for a set that outlived its cluster, whose objects are therefore gone. */
export function belongsTo(set: StackState, clusterId: string | undefined): boolean {
  return set.resources.every(
    ({ inputs }) => (inputs?.clusterIdentifier ?? clusterId) === clusterId,
  );
}
