// Whether a workload is ready, and if not, why.
import { fieldOf } from "../objects";
import { isBeingDeleted, type KubeObject } from "../manifests/object";
import type { KubeApi } from "./api";
import { installerOf } from "./ownership";

interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
}

interface ContainerState {
  readonly reason?: string;
  readonly message?: string;
  readonly exitCode?: number;
}

interface ContainerStatus {
  readonly name: string;
  readonly ready: boolean;
  readonly state?: { waiting?: ContainerState; terminated?: ContainerState };
  readonly lastState?: { terminated?: ContainerState };
}

export interface Health {
  /** `degraded` has served in its present form, and `failed` will never be ready. */
  readonly state: "ready" | "starting" | "degraded" | "failed";
  readonly summary: string;
}

function conditionOf(live: KubeObject, type: string): Condition | undefined {
  return fieldOf<Condition[]>(live, "status", "conditions")?.find((it) => it.type === type);
}

export function healthOf(live: KubeObject): Health {
  const is = (type: string): boolean => conditionOf(live, type)?.status === "True";
  const spec = <T>(...path: string[]): T | undefined => fieldOf<T>(live, "spec", ...path);
  if (live.kind === "Job") {
    if (is("Failed"))
      return { state: "failed", summary: `it failed (${conditionOf(live, "Failed")?.reason})` };
    return {
      state: is("Complete") || spec("suspend") ? "ready" : "starting",
      summary: "it has not finished",
    };
  }
  if (live.kind === "Pod") {
    const phase = fieldOf<string>(live, "status", "phase");
    const state =
      phase === "Failed" ? "failed" : phase === "Succeeded" || is("Ready") ? "ready" : "starting";
    return { state, summary: `it is ${phase}` };
  }

  const count = (field: string): number => fieldOf<number>(live, "status", field) ?? 0;
  const [wanted, ready, updated] =
    live.kind === "DaemonSet"
      ? [count("desiredNumberScheduled"), count("numberAvailable"), count("updatedNumberScheduled")]
      : [spec<number>("replicas") ?? 1, count("availableReplicas"), count("updatedReplicas")];
  const isRolledByHand =
    live.kind.startsWith("Replica") ||
    spec("updateStrategy", "type") === "OnDelete" ||
    Boolean(spec("updateStrategy", "rollingUpdate", "partition"));
  const isRolled =
    count("observedGeneration") >= Number(live.metadata.generation) &&
    (isRolledByHand || (updated >= wanted && count("replicas") <= Math.max(updated, wanted)));
  const summary = `${Math.min(ready, isRolledByHand ? ready : updated)} of ${wanted} pods are up to date and ready`;
  if (spec("paused") || (isRolled && ready >= wanted)) return { state: "ready", summary };
  const hasServed =
    live.kind === "Deployment"
      ? conditionOf(live, "Progressing")?.reason === "NewReplicaSetAvailable"
      : isRolled && ready > 0;
  return {
    state: hasServed ? "degraded" : "starting",
    summary: ready >= wanted ? "its rollout has not finished" : summary,
  };
}

/** In the words of its pods, or of its own events where it has none. */
export async function whyNotReady(api: KubeApi, live: KubeObject): Promise<string[]> {
  const unready = (await podsOf(api, live)).filter(
    (pod) => healthOf(pod).state !== "ready" && !isBeingDeleted(pod),
  );
  if (unready.length === 0) {
    const reason = conditionOf(live, "ReplicaFailure")?.message ?? (await lastWarning(api, live));
    return reason ? [reason] : [];
  }
  const reasons = unready
    .slice(0, 3)
    .map(async (pod) => `pod ${pod.metadata.name}: ${await podReason(api, pod)}`);
  return Promise.all(reasons);
}

async function podsOf(api: KubeApi, live: KubeObject): Promise<readonly KubeObject[]> {
  if (live.kind === "Pod") return [live];
  const labels = Object.entries(
    fieldOf<object>(live, "spec", "template", "metadata", "labels") ?? {},
  );
  const labelSelector = labels.map(([key, value]) => `${key}=${value}`).join(",");
  const { namespace } = live.metadata;
  return api.list({ apiVersion: "v1", kind: "Pod" }, { namespace, labelSelector });
}

async function podReason(api: KubeApi, pod: KubeObject): Promise<string> {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status === "False") return `${scheduled.reason}: ${scheduled.message}`;
  const container = ["initContainerStatuses", "containerStatuses"]
    .flatMap((list) => fieldOf<ContainerStatus[]>(pod, "status", list) ?? [])
    .find(({ ready }) => !ready);
  const { waiting, terminated = container?.lastState?.terminated } = container?.state ?? {};
  const parts = [
    waiting?.reason,
    terminated
      ? `container ${container?.name} exited with ${terminated.exitCode} (${terminated.reason})`
      : (waiting?.message ?? (await lastWarning(api, pod))),
  ];
  return parts.filter(Boolean).join(": ") || "it is not ready yet";
}

async function lastWarning(api: KubeApi, { metadata }: KubeObject): Promise<string | undefined> {
  const fieldSelector = `involvedObject.uid=${String(metadata.uid)},type=Warning`;
  const { namespace } = metadata;
  const events = await api.list({ apiVersion: "v1", kind: "Event" }, { namespace, fieldSelector });
  return events.at(-1)?.message as string | undefined;
}

/** Those of one release, or of all. */
export async function helmWorkloads(api: KubeApi, release?: string): Promise<KubeObject[]> {
  const labelSelector = "app.kubernetes.io/managed-by=Helm";
  const lists = ["Deployment", "StatefulSet", "DaemonSet"].map((kind) =>
    api.list({ apiVersion: "apps/v1", kind }, { labelSelector }),
  );
  return (await Promise.all(lists)).flat().filter((it) => !release || installerOf(it) === release);
}
