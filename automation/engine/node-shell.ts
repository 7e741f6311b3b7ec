// Direct SSH to the nodes of a stack's state, with the login and the pinned key that Pulumi uses.
import { guardUninstalls } from "../../core/lifecycle/uninstall-guard";
import { K3spanError } from "../../core/errors";
import { suggestion } from "../../core/spec/parse";
import { defaults } from "../../core/spec/plan";
import type { Login } from "../../core/ssh/connect";
import { scriptData } from "../../core/host/script";
import { ThrottledShell } from "../../core/host/throttle";
import { nodeOfUrn } from "../../core/state/names";
import { combinedSpec } from "../../core/state/ownership";
import type { Context } from "../context";
import { revealed, type StackState, type StoredResource } from "./state";

interface CommandInputs {
  readonly connection: Login;
  readonly stdin: string;
  readonly delete?: string;
}

type Caller = Pick<Context, "env" | "signal">;

export function commandInputs({ inputs }: StoredResource): CommandInputs {
  return revealed(inputs) as unknown as CommandInputs;
}

export class NodeShell extends ThrottledShell {
  static of(caller: Caller, state: StackState, node: string): NodeShell {
    const [host, ...later] = ["host", "service"].flatMap((part) => state.partOf(node, part) ?? []);
    if (host) {
      const { connection, data } = NodeShell.ofCommands(caller, node, host, ...later);
      const { timeouts } = state.record ? combinedSpec(state.record) : {};
      const limit = timeouts?.start ?? defaults.timeouts.start;
      return new NodeShell(caller, node, connection, { ...data, time_limit: limit });
    }
    const problem = state.nodes.includes(node)
      ? `Node ${node} failed before k3s was installed, so no login is stored. Add it again.`
      : `The cluster has no node ${node}. ${suggestion(node, state.nodes)}`;
    throw new K3spanError("not-found", problem.trim());
  }

  /** With the first Command's login, and the data of all. */
  static ofCommands(
    caller: Caller,
    node: string,
    ...commands: [StoredResource, ...StoredResource[]]
  ): NodeShell {
    const data = commands.reduce(
      (merged, command) => ({ ...merged, ...scriptData(commandInputs(command).stdin) }),
      {},
    );
    const { connection } = commandInputs(commands[0]);
    return new NodeShell(caller, node, connection, data);
  }
}

/** Before the hosts of these nodes are uninstalled by the scripts that the state holds. */
export function guardHosts(
  caller: Caller,
  state: StackState,
  nodes: readonly string[],
): Promise<void> {
  const shells = state.resources.flatMap((resource) => {
    const node = nodeOfUrn(resource.urn) ?? "";
    const uninstalls = resource.urn.endsWith("/host") && resource.inputs?.delete !== undefined;
    return uninstalls && nodes.includes(node) ? NodeShell.ofCommands(caller, node, resource) : [];
  });
  // The script that needs the guard is the last one to have had this datum.
  return guardUninstalls(shells.filter(({ data }) => "wireguard" in data));
}
