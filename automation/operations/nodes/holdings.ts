// What would go with the nodes that a dry run removes, or gives another machine.
import { K3spanError } from "../../../core/errors";
import { type Holdings, holdingsOf } from "../../../core/lifecycle/holdings";
import { apiServer } from "../../../core/lifecycle/servers";
import { NodeShells } from "../../../core/lifecycle/shells";
import { withoutUndefined } from "../../../core/objects";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import type { Action, NodeOutcome } from "../../plan";

const losesDisk: readonly Action[] = ["replace-machine", "uninstall", "delete-machine"];

export function shellsOf({ env, signal }: Context, record: ClusterRecord): NodeShells {
  return new NodeShells(combinedSpec(record), record.memory, undefined, { env, signal });
}

/** Only lists them. The program's preview has refused a loss that lacks consent. */
export async function withHoldings(
  context: Context,
  record: ClusterRecord,
  { plan, skipped }: NodeOutcome,
): Promise<NodeOutcome> {
  const losses = plan.filter(({ action }) => losesDisk.includes(action));
  // A restore names the nodes that are gone, and has no API to ask.
  if (losses.length === 0 || plan.some(({ action }) => action === "restore"))
    return { plan, skipped };
  const holdings = await askServer(
    shellsOf(context, record),
    losses.map(({ node }) => node),
  );
  const detailed = plan.map((step) => {
    if (!holdings || !losses.includes(step)) return step;
    const ids = holdings.volumes.filter(({ node }) => node === step.node).map(({ id }) => id);
    const pods = holdings.unmanagedPods[step.node];
    return { ...step, ...withoutUndefined({ volumes: ids.length > 0 ? ids : undefined, pods }) };
  });
  return { plan: detailed, skipped };
}

/** Undefined when none answers, of which the preview has warned. */
async function askServer(shells: NodeShells, nodes: string[]): Promise<Holdings | undefined> {
  try {
    const server = await apiServer(shells, { waitSeconds: 0 });
    return server && (await holdingsOf(server, nodes));
  } catch (error) {
    if (error instanceof K3spanError) return undefined;
    throw error;
  }
}
