// What keeps a member in the cluster, however little it is used. These are cluster-autoscaler's
// default rules, and two of k3span's: a local volume, and another's cordon.
import { selects } from "../kube/selectors";
import { annotationPrefix, type Pod, podId } from "./pod";
import type { Budget, Node, Snapshot } from "./snapshot";
import { groupBy } from "../objects";

/** Those that are known to make a pod again on another node. */
const replicating = ["ReplicaSet", "ReplicationController", "StatefulSet", "Job"];

/** A pod of kube-system that has no budget keeps its node until it is this old. */
const systemPodGrace = 3_600_000;

export class Keepers {
  private readonly nodes: ReadonlyMap<string, Node>;
  private readonly pods: ReadonlyMap<string | undefined, Pod[]>;
  private readonly budgets: ReadonlyMap<string, Budget[]>;

  constructor(
    private readonly cluster: Snapshot,
    private readonly now: number,
  ) {
    const evictable = cluster.pods.filter(({ isDaemon, isEnding }) => !isDaemon && !isEnding);
    this.nodes = new Map(cluster.nodes.map((node) => [node.name, node]));
    this.pods = groupBy(evictable, ({ node }) => node);
    this.budgets = groupBy(cluster.budgets, ({ namespace }) => namespace);
  }

  /** The pods that a drain of the member would evict. */
  podsOn(member: string): readonly Pod[] {
    return this.pods.get(member) ?? [];
  }

  /** Why the member must stay, if it must. */
  reasonToKeep(member: string): string | undefined {
    const node = this.nodes.get(member);
    if (node?.isScaleDownDisabled) return `it has ${annotationPrefix}scale-down-disabled`;
    if (node?.cordonedBy === "another") return "someone has cordoned it";
    const volume = this.cluster.volumes.find((it) => it.node === member);
    if (volume) return `it has the only copy of ${volume.id}`;
    for (const pod of this.podsOn(member)) {
      const reason = this.reasonNotToEvict(pod);
      if (reason) return `the pod ${podId(pod)} ${reason}`;
    }
    return undefined;
  }

  private reasonNotToEvict(pod: Pod): string | undefined {
    const { namespace, labels, controller, safeToEvict, localStorage } = pod;
    const budgets = this.budgets.get(namespace)?.filter((it) => selects(it.selector, labels)) ?? [];
    const spent = budgets.find(({ disruptionsAllowed }) => disruptionsAllowed < 1);
    if (spent) return `is held by the disruption budget ${spent.name}`;
    if (budgets.length > 1) return "has two disruption budgets, and Kubernetes evicts no such pod";
    if (safeToEvict !== undefined)
      return safeToEvict ? undefined : "is marked as not safe to evict";
    if (!controller) return "has no controller";
    if (pod.isExpendable) return undefined;
    if (!replicating.includes(controller))
      return `belongs to a ${controller}, which may not make it again`;
    if (localStorage.length > 0) return `keeps its volume ${localStorage[0]} on the node's disk`;
    const isYoung = this.now - pod.createdAt < systemPodGrace;
    if (namespace === "kube-system" && budgets.length === 0 && isYoung)
      return "is a system pod with no disruption budget, and under an hour old";
    return undefined;
  }
}
