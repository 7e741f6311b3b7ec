// Whether a set needs an update at all, which its state and the cluster can tell in a second.
import type { KubeApi } from "../../core/manifests/live/api";
import type { KubeObject } from "../../core/manifests/object";
import { isManifest, type WorkloadSet } from "../../core/manifests/workload-set";
import { objectOfUrn } from "../../core/stack/names";
import { type SetReceipt, setOutput } from "../../core/stack/request";
import { revealed, stackType, type StackState, storedObject } from "../engine/state";

/** Whether the last update that began had this digest, and went through. */
export function wasApplied({ resources }: StackState, digest: string): boolean {
  const begun = resources.find(({ type }) => type === "pulumi:index:Stash")?.inputs?.input;
  const outputs = revealed(resources.find(({ type }) => type === stackType)?.outputs);
  const receipt = outputs[setOutput] as SetReceipt | undefined;
  return receipt?.digest === digest && receipt.run === begun;
}

/** Whether someone has deleted or edited an object since the state last saw it. */
export async function hasDrifted(
  api: KubeApi,
  state: StackState,
  set: WorkloadSet,
): Promise<boolean> {
  const stored = new Map(state.resources.map((it) => [objectOfUrn(it.urn), storedObject(it)]));
  // A controller that reports a status changes the version, but not the generation.
  const mark = (it: KubeObject | undefined): string =>
    [it?.metadata.uid, it?.metadata.generation ?? it?.metadata.resourceVersion].join();
  const changes = set.steps.filter(isManifest).map(async ({ id, object }) => {
    const last = stored.get(id);
    return last !== undefined && mark(last) !== mark(await api.get(object));
  });
  return (await Promise.all(changes)).includes(true);
}
