// The PodDisruptionBudgets that would hold up a drain.
import { listObjects } from "../host/query";
import type { RemoteShell } from "../host/runner";
import { type Labels, type LabelSelector, selects } from "../kube/selectors";

export interface Budget {
  readonly metadata: { readonly namespace: string; readonly name: string };
  readonly spec: {
    readonly selector?: LabelSelector;
    readonly unhealthyPodEvictionPolicy?: string;
  };
  readonly status?: {
    readonly disruptionsAllowed?: number;
    readonly currentHealthy?: number;
    readonly desiredHealthy?: number;
  };
}

export interface Pod {
  readonly metadata: {
    readonly namespace: string;
    readonly labels?: Labels;
    readonly annotations?: Labels;
    readonly deletionTimestamp?: string;
    readonly ownerReferences?: readonly { readonly kind: string; readonly controller?: boolean }[];
  };
  readonly spec: { readonly nodeName?: string };
  readonly status: {
    readonly phase?: string;
    readonly conditions?: readonly { readonly type: string; readonly status: string }[];
  };
}

interface Listing {
  readonly budgets: readonly Budget[];
  readonly pods: readonly Pod[];
}

const listings = new WeakMap<RemoteShell, Promise<Listing>>();

/** Those that would block a drain of `node` now, as `namespace/name`. One shell asks only once. */
export async function blockingBudgets(server: RemoteShell, node: string): Promise<string[]> {
  const listing = listings.get(server) ?? list(server);
  listings.set(server, listing);
  return budgetsBlocking(await listing, node);
}

/** Pods are many, so only the namespaces with a spent budget are asked for theirs. */
async function list(server: RemoteShell): Promise<Listing> {
  const [budgets] = await listObjects<[Budget[]]>(server, ["poddisruptionbudgets -A"]);
  const namespaces = new Set(budgets.filter(isSpent).map(({ metadata }) => metadata.namespace));
  const queries = [...namespaces].map((namespace) => `pods -n ${namespace}`);
  const pods = queries.length > 0 ? await listObjects<Pod[][]>(server, queries) : [];
  return { budgets, pods: pods.flat() };
}

export function budgetsBlocking({ budgets, pods }: Listing, node: string): string[] {
  const evicted = pods.filter((pod) => pod.spec.nodeName === node && needsPermission(pod));
  return budgets
    .filter((budget) => isSpent(budget) && evicted.some((pod) => protects(budget, pod)))
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)
    .sort();
}

function isSpent({ status }: Budget): boolean {
  return (status?.disruptionsAllowed ?? 0) <= 0;
}

/** A drain leaves DaemonSet and mirror pods, and the API asks no budget for a pod that does not run. */
function needsPermission({ metadata, status }: Pod): boolean {
  const controller = metadata.ownerReferences?.find((owner) => owner.controller);
  return (
    controller?.kind !== "DaemonSet" &&
    metadata.annotations?.["kubernetes.io/config.mirror"] === undefined &&
    metadata.deletionTimestamp === undefined &&
    !["Pending", "Succeeded", "Failed"].includes(status.phase ?? "")
  );
}

function protects(budget: Budget, pod: Pod): boolean {
  const { selector } = budget.spec;
  if (budget.metadata.namespace !== pod.metadata.namespace) return false;
  if (!selects(selector, pod.metadata.labels ?? {})) return false;
  const ready = pod.status.conditions?.find(({ type }) => type === "Ready");
  return ready?.status === "True" || !letsUnreadyPodsGo(budget);
}

function letsUnreadyPodsGo({ spec, status = {} }: Budget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status;
  const isHealthy = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  return isHealthy || spec.unhealthyPodEvictionPolicy === "AlwaysAllow";
}
