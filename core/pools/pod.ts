// A pod, reduced to what decides where it can run and whether it may be moved.
import type { LabelSelector, Labels } from "../kube/selectors";
import { durationSeconds } from "../values/durations";
import type { AffinityTerm, ApiPod, NodeTerm, PodSpec, Toleration } from "./api-objects";
import { requestsOf, type Resources } from "./resources";

export const hostnameLabel = "kubernetes.io/hostname";

/** Of cluster-autoscaler's annotations, which charts and users set already. */
export const annotationPrefix = "cluster-autoscaler.kubernetes.io/";

/** What a node must be like, however full it is. */
export interface NodeRules {
  readonly selector: Labels;
  /** A node must meet one term of each list. */
  readonly affinity: readonly (readonly NodeTerm[])[];
  readonly tolerations: readonly Toleration[];
}

/** Picks other pods. */
export interface PodTerm {
  readonly selector: LabelSelector | undefined;
  /** Undefined for any. */
  readonly namespaces: readonly string[] | undefined;
}

export interface Pod {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly labels: Labels;
  readonly createdAt: number;
  /** Where it runs, or where the scheduler is making room for it. */
  readonly node: string | undefined;
  /** Set while the scheduler finds no node: whether it misses `room`, or one of its `claims`. */
  readonly lacks: "room" | "claims" | undefined;
  /** The time before which no pool grows for it. */
  readonly growsFrom: number;
  readonly requests: Resources;
  /** As `PROTOCOL/PORT`. */
  readonly hostPorts: readonly string[];
  /** Pods with equal rules share one object. */
  readonly rules: NodeRules;
  /** The pods with which it must not share a node. */
  readonly avoids: readonly PodTerm[];
  /** Those among which it must be spread over the nodes. */
  readonly spreadsFrom: readonly PodTerm[];
  /** The node labels that its other rules about pods go by. Those rules are not simulated. */
  readonly topologyKeys: readonly string[];
  /** Its controller's kind. */
  readonly controller: string | undefined;
  /** Whether it belongs to its node, and ends with it. */
  readonly isDaemon: boolean;
  readonly isEnding: boolean;
  /** Of so low a priority that it only fills spare room. */
  readonly isExpendable: boolean;
  readonly safeToEvict: boolean | undefined;
  /** Its volumes on the node's disk, but for those that an annotation lets go. */
  readonly localStorage: readonly string[];
}

const expendableBelow = -10;

/** No node can help while the scheduler says this. */
const claimFaults =
  /unbound immediate PersistentVolumeClaims|persistentvolumeclaim "[^"]+" (not found|is being deleted)/;

export class PodReader {
  private readonly rules = new Map<string, NodeRules>();

  /** @param volumeAffinity by claim, as `namespace/name`: the nodes that can reach its volume */
  constructor(private readonly volumeAffinity: ReadonlyMap<string, readonly NodeTerm[]>) {}

  read(pod: ApiPod): Pod {
    const { metadata, spec, status } = pod;
    const { uid = "", namespace = "", name, labels = {}, annotations = {} } = metadata;
    const annotation = (key: string): string | undefined => annotations[annotationPrefix + key];
    const controller = metadata.ownerReferences?.find((owner) => owner.controller)?.kind;
    const createdAt = Date.parse(metadata.creationTimestamp ?? "") || 0;
    const delay = durationSeconds(annotation("pod-scale-up-delay") ?? "");
    const node = spec.nodeName || status?.nominatedNodeName || undefined;
    const safeToEvict = annotation("safe-to-evict");
    const dispensable = annotation("safe-to-evict-local-volumes")?.split(",") ?? [];
    return {
      ...{ uid, namespace, name, labels, createdAt, node, controller },
      ...neighbourRules(spec, namespace),
      lacks: node ? undefined : lackOf(pod),
      growsFrom: delay > 0 ? createdAt + delay * 1000 : 0,
      requests: requestsOf(spec),
      hostPorts: hostPortsOf(spec),
      rules: this.rulesOf(pod),
      isDaemon:
        controller === "DaemonSet" ||
        "kubernetes.io/config.mirror" in annotations ||
        annotation("daemonset-pod") === "true",
      isEnding: metadata.deletionTimestamp !== undefined,
      isExpendable: (spec.priority ?? 0) < expendableBelow,
      safeToEvict: safeToEvict === undefined ? undefined : safeToEvict === "true",
      localStorage: (spec.volumes ?? [])
        .filter(({ hostPath, emptyDir }) => hostPath ?? (emptyDir && emptyDir.medium !== "Memory"))
        .map((volume) => volume.name)
        .filter((volume) => !dispensable.some((it) => it.trim() === volume)),
    };
  }

  private rulesOf({ metadata, spec }: ApiPod): NodeRules {
    const own = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    const ofVolumes = (spec.volumes ?? []).map(({ name, persistentVolumeClaim, ephemeral }) => {
      const claim = persistentVolumeClaim?.claimName ?? (ephemeral && `${metadata.name}-${name}`);
      // A pod that moves gets a new ephemeral volume.
      const isBinding = claim && (persistentVolumeClaim || !spec.nodeName);
      return isBinding ? this.volumeAffinity.get(`${metadata.namespace}/${claim}`) : undefined;
    });
    const rules: NodeRules = {
      selector: spec.nodeSelector ?? {},
      affinity: [own?.nodeSelectorTerms, ...ofVolumes].filter((terms) => terms !== undefined),
      tolerations: spec.tolerations ?? [],
    };
    const key = JSON.stringify(rules);
    if (!this.rules.has(key)) this.rules.set(key, rules);
    return this.rules.get(key) as NodeRules;
  }
}

export function podId({ namespace, name }: Pod): string {
  return `${namespace}/${name}`;
}

/** A pod that is gated, or that the scheduler has yet to look at, lacks nothing. */
export function lackOf({ status }: ApiPod): Pod["lacks"] {
  const scheduled = status?.conditions?.find(({ type }) => type === "PodScheduled");
  if (scheduled?.status !== "False" || scheduled.reason !== "Unschedulable") return undefined;
  return claimFaults.test(scheduled.message ?? "") ? "claims" : "room";
}

function hostPortsOf({ containers, initContainers = [], hostNetwork }: PodSpec): string[] {
  return [...containers, ...initContainers.filter((it) => it.restartPolicy === "Always")]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ containerPort, hostPort = hostNetwork ? containerPort : 0, protocol = "TCP" }) =>
      hostPort ? `${protocol}/${hostPort}` : [],
    );
}

function neighbourRules(
  { affinity, topologySpreadConstraints = [] }: PodSpec,
  namespace: string,
): Pick<Pod, "avoids" | "spreadsFrom" | "topologyKeys"> {
  const attracts = affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const repels = affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const spreads = topologySpreadConstraints.filter(
    (it) => it.whenUnsatisfiable === "DoNotSchedule",
  );
  const isByNode = ({ topologyKey }: AffinityTerm): boolean => topologyKey === hostnameLabel;
  const termOf = ({ labelSelector, namespaces, namespaceSelector }: AffinityTerm): PodTerm => ({
    selector: labelSelector,
    // The namespaces' labels are not read, and too wide a term errs on the safe side.
    namespaces: namespaceSelector ? undefined : namespaces?.length ? namespaces : [namespace],
  });
  const others = [...attracts, ...[...repels, ...spreads].filter((term) => !isByNode(term))];
  return {
    avoids: repels.filter(isByNode).map(termOf),
    spreadsFrom: spreads.filter(isByNode).map(termOf),
    topologyKeys: others.map(({ topologyKey }) => topologyKey),
  };
}
