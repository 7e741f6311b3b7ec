// Brings Kubernetes' list of nodes in line with the wanted one, through one login on a server.
import { K3spanError } from "../errors";
import { type KubeNode, listObjects } from "../host/query";
import type { RemoteShell } from "../host/runner";
import { withSingleLogin } from "../host/single-login";
import { pollUntil } from "../kube/poll";
import type { Consent } from "../state/request";
import { blockingBudgets } from "./budgets";
import { type LifecycleEvent, OpenSteps } from "./events";
import { acceptLosses, type Holdings, holdingsOf } from "./holdings";
import type { NodePlan, StepName } from "./node-plan";
import {
  admissions,
  halfRemoved,
  type Listing,
  planRoster,
  retirement,
  type RosterGoal,
} from "./roster-plan";
import { listNodes, retire, runCalls, withPassword } from "./roster-server";

export interface RosterUpdate extends RosterGoal {
  /** Seconds. */
  readonly readyLimit: number;
  readonly allowDataLoss: Consent;
  /** Whether the volumes of a node that leaves have been looked at already. */
  readonly isInspected: (node: string) => boolean;
  readonly report: (event: LifecycleEvent) => void;
  readonly warn: (message: string) => void;
}

interface Progress {
  readonly plans: readonly NodePlan[];
  readonly open: OpenSteps;
}

const previewSeconds = 60;
const noHoldings: Holdings = { volumes: [], unmanagedPods: {} };

/**
 * Reports the plans, and refuses what the update would refuse. It changes nothing.
 * @param server none if it has yet to be made, or is not to be asked
 */
export async function previewRoster(
  server: RemoteShell | undefined,
  update: RosterUpdate,
): Promise<void> {
  let plans = planRoster(update, new Map());
  let holdings = noHoldings;
  try {
    if (server) {
      await withSingleLogin(server, previewSeconds, async (shell) => {
        const listing = await listNodes(shell, "look");
        plans = planRoster(update, listing.nodes);
        holdings = await uninspectedHoldings(shell, update, listing);
        plans = await Promise.all(plans.map((plan) => withBudgets(shell, plan)));
      });
    }
  } catch (error) {
    // The update asks again.
    if (!(error instanceof K3spanError)) throw error;
  }
  announce(update, plans, holdings);
}

export async function updateRoster(server: RemoteShell, update: RosterUpdate): Promise<void> {
  const open = new OpenSteps(update.report);
  try {
    await withSingleLogin(server, 0, async (shell) => {
      const first = await listNodes(shell, "list");
      const plans = planRoster(update, first.nodes);
      announce(update, plans, await uninspectedHoldings(shell, update, first));
      const progress = { plans, open };
      // New nodes first, so that drained pods have somewhere to go.
      const last = await admitNewNodes(shell, update, first, progress);
      await removeNodes(shell, update, last, progress);
    });
  } finally {
    open.end("failed");
  }
}

async function withBudgets(server: RemoteShell, plan: NodePlan): Promise<NodePlan> {
  const budgets = plan.action === "drain" ? await blockingBudgets(server, plan.node) : [];
  return budgets.length > 0 ? { ...plan, budgets } : plan;
}

/** The roster removes whatever Nodes of the cluster it does not want, so only Kubernetes knows them all. */
async function uninspectedHoldings(
  server: RemoteShell,
  update: RosterUpdate,
  { nodes }: Listing,
): Promise<Holdings> {
  const leaving = planRoster(update, nodes)
    .filter(
      ({ action, node }) => action === "drain" && nodes.has(node) && !update.isInspected(node),
    )
    .map(({ node }) => node);
  return leaving.length > 0 ? holdingsOf(server, leaving) : noHoldings;
}

function announce(update: RosterUpdate, plans: readonly NodePlan[], holdings: Holdings): void {
  for (const plan of plans) update.report({ kind: "plan", plan });
  for (const warning of acceptLosses(holdings, update.allowDataLoss)) update.warn(warning);
}

/** Labels each node as soon as it may, until none is awaited. Gives the last listing. */
async function admitNewNodes(
  server: RemoteShell,
  update: RosterUpdate,
  first: Listing,
  progress: Progress,
): Promise<Listing> {
  let listing = first;
  let awaited: readonly string[] = [];
  await pollUntil(update.readyLimit, async () => {
    if (awaited.length > 0) listing = await listNodes(server, "list");
    const rejoining = await withPassword(server, halfRemoved(update, listing));
    const next = admissions(update, listing, rejoining);
    for (const node of new Set(next.calls.map((call) => call.node)))
      beginStep(progress, node, "label");
    await runCalls(server, next.calls);
    progress.open.end("done");
    awaited = next.awaited;
    return awaited[0];
  });
  if (awaited.length > 0) throw await notReady(server, awaited, update.readyLimit);
  return listing;
}

async function notReady(
  server: RemoteShell,
  names: readonly string[],
  seconds: number,
): Promise<K3spanError> {
  const [nodes] = await listObjects<[KubeNode[]]>(server, [`nodes -l ${server.data.selector}`]);
  const reasons = names.map((name) => {
    const node = nodes.find(({ metadata }) => metadata.name === name);
    const ready = node?.status.conditions?.find(({ type }) => type === "Ready");
    return `\n  ${name}: ${node ? (ready?.message ?? "its kubelet has not reported") : "it has no Node"}`;
  });
  return new K3spanError(
    "update-failed",
    `node ${names.join(" ")}: not Ready after ${seconds}s. See 'k3span logs ${names[0]}', or raise timeouts.ready:${reasons.join("")}`,
  );
}

async function removeNodes(
  server: RemoteShell,
  update: RosterUpdate,
  listing: Listing,
  progress: Progress,
): Promise<void> {
  const next = (node: string, step: StepName): void => {
    progress.open.end("done");
    beginStep(progress, node, step);
  };
  await retire(server, retirement(update, listing, progress.plans), next);
  // A forced or an interrupted removal has taken these nodes' steps already.
  for (const { action, node, steps } of progress.plans) {
    if (action === "drain" && !listing.nodes.has(node)) steps.forEach((step) => next(node, step));
  }
  progress.open.end("done");
}

/** Reports a step only if a plan names it. */
function beginStep({ plans, open }: Progress, node: string, step: StepName): void {
  const plan = plans.find((it) => it.node === node && it.steps.includes(step));
  if (plan) open.begin(plan, step);
}
