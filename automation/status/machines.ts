// Only its cloud can tell a machine that is gone or off from one that does not answer.
import { isMachineType } from "../../core/clouds/power";
import { K3spanError } from "../../core/errors";
import { nodeOfUrn } from "../../core/state/names";
import { StackState } from "../engine/state";
import { Workspace } from "../engine/workspace";
import { deletedDomains, stoppedDomains } from "./virtual-machines";

export type MachineFate = "vanished" | "off";

/** By node, for those of `nodes` whose machine is not running. */
export async function askClouds(
  workspace: Workspace,
  cluster: string,
  state: StackState,
  nodes: readonly string[],
): Promise<Map<string, MachineFate>> {
  const { context } = workspace;
  const fates = new Map<string, MachineFate>();
  for (const node of await stoppedDomains(context, state, nodes)) fates.set(node, "off");
  for (const node of await deletedDomains(context, state, nodes)) fates.set(node, "vanished");

  const urns = state.resources
    .filter(({ urn, type }) => isMachineType(type) && nodes.includes(nodeOfUrn(urn) ?? ""))
    .map(({ urn }) => urn);
  if (urns.length === 0) return fates;
  try {
    const { missing, off } = await workspace.inspect(cluster, urns);
    for (const urn of off) fates.set(nodeOfUrn(urn) ?? "", "off");
    for (const urn of missing) fates.set(nodeOfUrn(urn) ?? "", "vanished");
  } catch (error) {
    if (!(error instanceof K3spanError)) throw error;
    context.report({ step: `The clouds could not be asked: ${error.message}`, state: "warning" });
  }
  return fates;
}
