// Starting the machines of nodes that are off.
import { isMachineType, startHetznerServer } from "../../../core/clouds/power";
import { K3spanError, messageOf } from "../../../core/errors";
import { nodeOfUrn } from "../../../core/state/names";
import { scratchStack, withScratchStack } from "../../engine/scratch-stack";
import { StackState } from "../../engine/state";
import { Workspace } from "../../engine/workspace";
import { startDomains } from "../../status/virtual-machines";

/** An OpenStack machine is left to the update, whose provider starts it once a refresh has seen it off. */
export async function startMachines(
  workspace: Workspace,
  cluster: string,
  state: StackState,
  nodes: readonly string[],
): Promise<void> {
  const { context } = workspace;
  const start = async (node: string): Promise<void> => {
    const machine = state.resources.find(
      ({ urn, type }) => isMachineType(type) && nodeOfUrn(urn) === node,
    );
    if (!machine) return startDomains(context, state, [node]);
    const { type, id = "", provider } = machine;
    if (type.startsWith("hcloud:")) {
      const variables = await workspace.environmentVariables(cluster);
      return startHetznerServer(id, { ...process.env, ...context.env, ...variables });
    }
    if (!type.startsWith("aws:")) return;
    const running = state.loosened({
      type: "aws:ec2transitgateway/instanceState:InstanceState",
      inputs: { instanceId: id, state: "running" },
      provider,
    });
    await withScratchStack(workspace, cluster, async (scratch) => {
      await scratch.update(scratchStack, { kind: "create", resources: [running] });
    });
  };

  for (const node of nodes) {
    const step = { node, step: "starting its machine" };
    context.report({ ...step, state: "started" });
    try {
      await start(node);
    } catch (error) {
      context.report({ ...step, state: "failed" });
      throw new K3spanError(
        "update-failed",
        `node ${node}: its machine is off, and could not be started: ${messageOf(error)}`,
      );
    }
    context.report({ ...step, state: "done" });
  }
}
