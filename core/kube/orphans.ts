// A workload that is recreated leaves its pods running, so that they serve until its successor does.
import { fieldOf } from "../objects";
import type { KubeObject } from "../manifests/object";
import type { KubeApi } from "./api";

/** The ReplicaSets or pods that a workload owns. */
export async function dependentsOf(api: KubeApi, live: KubeObject): Promise<KubeObject[]> {
  const { namespace, uid } = live.metadata;
  const kind =
    live.kind === "Deployment"
      ? { apiVersion: "apps/v1", kind: "ReplicaSet" }
      : { apiVersion: "v1", kind: "Pod" };
  return (await api.list(kind, { namespace, brief: true })).filter((it) =>
    fieldOf<{ uid: string }[]>(it, "metadata", "ownerReferences")?.some((by) => by.uid === uid),
  );
}

/** A StatefulSet's pods have fixed names, so those that it does not select stand in its way. */
export function inTheWayOf(successor: KubeObject, orphans: readonly KubeObject[]): KubeObject[] {
  if (successor.kind !== "StatefulSet") return [];
  const selected = Object.entries(
    fieldOf<object>(successor, "spec", "selector", "matchLabels") ?? {},
  );
  return orphans.filter(({ metadata }) =>
    selected.some(([key, value]) => metadata.labels?.[key] !== value),
  );
}

export async function deleteUnadopted(api: KubeApi, orphans: readonly KubeObject[]): Promise<void> {
  const deletions = orphans.map(async (orphan) => {
    const live = await api.get(orphan);
    if (live && !fieldOf(live, "metadata", "ownerReferences", 0))
      await api.delete(orphan, "Background");
  });
  await Promise.all(deletions);
}
