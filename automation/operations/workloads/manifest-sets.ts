// A named set of objects has a stack of its own, so it prunes only itself and holds up no node change.
import path from "node:path";
import { K3spanError } from "../../../core/errors";
import { resolveUserPath } from "../../../core/paths";
import { parse } from "../../../core/spec/parse";
import { shaped } from "../../../core/values/schemas";
import { manifestStackName, objectOfUrn } from "../../../core/state/names";
import type { ObjectChanges } from "../../engine/changes";
import { revealed, type StackState, type StoredResource } from "../../engine/state";
import type { Workspace } from "../../engine/workspace";
import type { DryRunOptions } from "../cluster/clusters";
import type { ForeignOptions, WhichCluster } from "../cluster/find-cluster";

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

/** The ids of the objects and releases among these. */
export function objectsOf(resources: readonly StoredResource[]): string[] {
  return resources.flatMap(({ urn }) => objectOfUrn(urn) ?? []);
}

/** Deletes the objects that a set made, and then its stack. */
export async function dropSet(
  workspace: Workspace,
  { cluster, stack }: Readonly<Record<"cluster" | "stack", string>>,
  set: StackState | undefined,
  { record, outputs }: StackState,
): Promise<void> {
  const isLive = set !== undefined && belongsTo(set, record?.memory.clusterId);
  if (isLive && outputs.kubeconfig && !holdsKubeconfig(set, outputs.kubeconfig))
    await workspace.whenFree(stack, () => workspace.update(stack, { kind: "empty-set", cluster }));
  if (isLive) await workspace.whenFree(stack, () => workspace.destroy(stack));
  await workspace.remove(stack, { force: !isLive });
}

/** A set's provider keeps the kubeconfig of its last update, which may lead nowhere by now. */
export function holdsKubeconfig({ resources }: StackState, kubeconfig: string): boolean {
  const provider = resources.find(({ type }) => type === "pulumi:providers:kubernetes");
  return revealed(provider?.inputs).kubeconfig === kubeconfig;
}

/** False for a set that outlived its cluster, whose objects are therefore gone. */
export function belongsTo(set: StackState, clusterId: string | undefined): boolean {
  return set.resources.every(
    ({ inputs }) => (inputs?.clusterIdentifier ?? clusterId) === clusterId,
  );
}
