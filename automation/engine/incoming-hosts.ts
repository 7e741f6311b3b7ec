// Hosts that a killed update without checkpoints may have claimed. No resource would uninstall them.
import pLimit from "p-limit";
import { K3spanError } from "../../core/errors";
import { firstLogin } from "../../core/host/first-login";
import { JumpHosts } from "../../core/host/jump";
import { installData } from "../../core/host/node-data";
import { layerConfigs } from "../../core/k3s/config";
import { defaults, type PlannedNode, plannedNodes, serverConfig } from "../../core/spec/plan";
import type { IncomingHosts } from "../../core/state/incoming-hosts";
import type { Context } from "../context";
import { NodeShell } from "./node-shell";
import type { StackState } from "./state";
import type { Workspace } from "./workspace";

/** Those of `names` that only the note of incoming hosts tells of. */
export function unsavedNodes(state: StackState, names: readonly string[]): string[] {
  return state.incomingNodes.filter((name) => names.includes(name) && !state.partOf(name, "host"));
}

/** After an update that has removed these nodes: cleans their hosts, and only then forgets them. */
export async function clearIncomingHosts(
  context: Context,
  workspace: Workspace,
  cluster: string,
  state: StackState,
  names: readonly string[],
): Promise<void> {
  const cleared = state.incomingNodes.filter((name) => names.includes(name));
  if (cleared.length === 0) return;
  await uninstallUnsaved(context, state, cleared);
  await workspace.whenFree(cluster, () => workspace.noteHosts(cluster, { cleared }));
}

/** A host that the update never reached has no claim, and is left as it is. */
export async function uninstallUnsaved(
  context: Context,
  state: StackState,
  names: readonly string[],
): Promise<void> {
  const { incoming, record } = state;
  if (!incoming) return;
  const unsaved = unsavedNodes(state, names);
  const jumpHosts = new JumpHosts(record?.memory);
  const limit = pLimit(context.parallel ?? 32);
  const clean = async (node: PlannedNode): Promise<void> => {
    const step = { node: node.name, step: "uninstalling k3s" };
    context.report({ ...step, state: "started" });
    try {
      await (await shellOf(context, incoming, node, jumpHosts)).run("host", "uninstall");
      context.report({ ...step, state: "done" });
    } catch (error) {
      context.report({ ...step, state: "failed" });
      if (!(error instanceof K3spanError) || context.signal?.aborted) throw error;
      context.report({ step: `k3s may be left on its host: ${error.message}`, state: "warning" });
    }
  };
  const nodes = plannedNodes(incoming.spec).filter(({ name }) => unsaved.includes(name));
  await Promise.all(nodes.map((node) => limit(clean, node)));
}

/** The killed update saved no pin, so the host's key is learnt as it was then. */
async function shellOf(
  context: Context,
  { clusterId, spec }: IncomingHosts,
  node: PlannedNode,
  jumpHosts: JumpHosts,
): Promise<NodeShell> {
  const { name, role, ssh } = node;
  const data = installData({
    name,
    role,
    clusterId,
    release: "",
    timeouts: defaults.timeouts,
    userConfig: layerConfigs(spec.k3s?.config ?? {}, node.config ?? {}),
    serverConfig: serverConfig(spec),
    offline: spec.k3s?.source !== undefined,
  });
  return new NodeShell(context, name, await firstLogin(node, jumpHosts), {
    ...data,
    node: name,
    sudo_password: ssh.sudoPassword ?? ssh.password,
  });
}
