// What Kubernetes says of the cluster at one moment.
import type { KubeApi } from "../kube/api";
import type { LabelSelector, Labels } from "../kube/selectors";
import { type LocalVolume, localVolumes, type PersistentVolume } from "../lifecycle/holdings";
import { drainedKey, maintenanceKey } from "../lifecycle/roster-entry";
import type { ApiBudget, ApiDaemonSet, ApiNode, ApiPod, NodeTerm, Taint } from "./api-objects";
import { annotationPrefix, lackOf, type Pod, PodReader } from "./pod";
import { type Resources, resourcesOf } from "./resources";

/** The value of `drainedKey` on a Node that the autoscaler has cordoned. */
export const autoscalerMark = "autoscaler";

/** What the scheduler goes by, of a node that runs or of one that a pool could add. */
export interface NodeShape {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly allocatable: Resources;
}

export interface Node extends NodeShape {
  readonly isReady: boolean;
  /** The autoscaler takes its own cordon back when it needs the node. */
  readonly cordonedBy: "autoscaler" | "another" | undefined;
  readonly isScaleDownDisabled: boolean;
}

export interface Budget {
  readonly namespace: string;
  readonly name: string;
  readonly selector: LabelSelector | undefined;
  readonly disruptionsAllowed: number;
}

export interface Snapshot {
  readonly nodes: readonly Node[];
  /** Those that have not ended. */
  readonly pods: readonly Pod[];
  /** One pod of each DaemonSet, as a new node would get it. */
  readonly daemons: readonly Pod[];
  readonly budgets: readonly Budget[];
  /** Those on members. */
  readonly volumes: readonly LocalVolume[];
}

type Lister = Pick<KubeApi, "listEach">;

const unfinishedPods = "status.phase!=Succeeded,status.phase!=Failed";

export async function takeSnapshot(api: Lister, members: readonly string[]): Promise<Snapshot> {
  const [nodes, volumes, budgets] = await Promise.all([
    api.listEach("/api/v1/nodes", nodeOf),
    api.listEach("/api/v1/persistentvolumes", (volume: PersistentVolume) => volume),
    api.listEach("/apis/policy/v1/poddisruptionbudgets", budgetOf),
  ]);
  const reader = new PodReader(affinityByClaim(volumes));
  const [pods, daemons] = await Promise.all([
    api.listEach("/api/v1/pods", (pod: ApiPod) => reader.read(pod), unfinishedPods),
    api.listEach("/apis/apps/v1/daemonsets", ({ metadata, spec: { template } }: ApiDaemonSet) =>
      reader.read({ ...template, metadata: { ...metadata, ...template.metadata } }),
    ),
  ]);
  return { nodes, pods, daemons, budgets, volumes: localVolumes(volumes, members) };
}

/** The uids of the pods that the scheduler could not place. It costs the API next to nothing. */
export async function unschedulablePods(api: Lister): Promise<string[]> {
  const uidIfStuck = (pod: ApiPod): string[] => (lackOf(pod) ? [pod.metadata.uid ?? ""] : []);
  return (
    await api.listEach("/api/v1/pods", uidIfStuck, `spec.nodeName=,${unfinishedPods}`)
  ).flat();
}

function nodeOf({ metadata, spec = {}, status = {} }: ApiNode): Node {
  const { name, labels = {}, annotations = {} } = metadata;
  const isMarked = annotations[drainedKey] === autoscalerMark && !(maintenanceKey in annotations);
  return {
    name,
    labels,
    // `cordonedBy` stands for this one.
    taints: (spec.taints ?? []).filter(({ key }) => key !== "node.kubernetes.io/unschedulable"),
    allocatable: resourcesOf(status.allocatable),
    isReady: status.conditions?.find(({ type }) => type === "Ready")?.status === "True",
    cordonedBy: spec.unschedulable ? (isMarked ? "autoscaler" : "another") : undefined,
    isScaleDownDisabled: annotations[`${annotationPrefix}scale-down-disabled`] === "true",
  };
}

function budgetOf({ metadata: { namespace = "", name }, spec, status }: ApiBudget): Budget {
  const disruptionsAllowed = status?.disruptionsAllowed ?? 0;
  return { namespace, name, selector: spec.selector, disruptionsAllowed };
}

function affinityByClaim(volumes: readonly PersistentVolume[]): Map<string, readonly NodeTerm[]> {
  return new Map(
    volumes.flatMap(({ spec: { claimRef, nodeAffinity }, status }) => {
      const terms = nodeAffinity?.required?.nodeSelectorTerms as NodeTerm[] | undefined;
      const isBound = claimRef && terms && status?.phase === "Bound";
      return isBound ? [[`${claimRef.namespace}/${claimRef.name}`, terms] as const] : [];
    }),
  );
}
