// Whether a set needs an update at all, which its state and the cluster can tell in a second.
import { isDeepStrictEqual } from "node:util";
import type { KubeApi } from "../../../core/kube/api";
import { notedRun } from "../../../core/kube/inventory";
import { fieldManager } from "../../../core/kube/ownership";
import type { KubeObject } from "../../../core/manifests/object";
import { isManifest, type WorkloadSet } from "../../../core/manifests/workload-set";
import { fieldOf, type JsonObject } from "../../../core/objects";
import { objectOfUrn } from "../../../core/state/names";
import { setOutput, type SetReceipt } from "../../../core/state/request";
import { revealed, type StackState, stackType, storedObject } from "../../engine/state";

/** Whether the last update that began had this digest, and went through. */
export function wasApplied(state: StackState, digest: string): boolean {
  const outputs = revealed(state.resources.find(({ type }) => type === stackType)?.outputs);
  const receipt = outputs[setOutput] as SetReceipt | undefined;
  return receipt?.digest === digest && receipt.run === storedRun(state);
}

function storedRun({ resources }: StackState): unknown {
  return resources.find(({ type }) => type === "pulumi:index:Stash")?.inputs?.input;
}

/**
 * Whether objects may differ from the state: an update has begun that it knows nothing of, or
 * someone has deleted an object, or edited a field of its manifest.
 */
export async function hasDrifted(
  api: KubeApi,
  state: StackState,
  set: WorkloadSet,
  owner: string,
): Promise<boolean> {
  const run = await notedRun(api, owner);
  if (run !== undefined && run !== storedRun(state)) return true;
  const stored = new Map(state.resources.map((it) => [objectOfUrn(it.urn), storedObject(it)]));
  // Kubernetes takes a field from its manager when another writer changes it.
  const held = (object: KubeObject | undefined): unknown[] => [
    object?.metadata.uid,
    ...(fieldOf<JsonObject[]>(object, "metadata", "managedFields") ?? [])
      .filter(({ manager }) => manager === fieldManager(owner))
      .map(({ fieldsV1 }) => fieldsV1),
  ];
  const changes = set.steps.filter(isManifest).map(async ({ id, object }) => {
    const last = stored.get(id);
    return last !== undefined && !isDeepStrictEqual(held(last), held(await api.get(object)));
  });
  return (await Promise.all(changes)).includes(true);
}
