// Direct SSH to the nodes of a stack's state, with the login and the pinned key that Pulumi uses.
import { isDeepStrictEqual } from "node:util";
import { guardUninstalls } from "../../core/lifecycle/uninstall-guard";
import { K3spanError } from "../../core/errors";
import { suggestion } from "../../core/spec/parse";
import { defaults } from "../../core/spec/plan";
import type { Endpoint, Login } from "../../core/ssh/connect";
import { scriptData } from "../../core/host/script";
import { ThrottledShell } from "../../core/host/throttle";
import { nodeOfUrn } from "../../core/state/names";
import { combinedSpec } from "../../core/state/ownership";
import type { Context } from "../context";
import { revealed, type StackState, type StoredResource } from "./state";
import { mayMove, serverNames, waysTo } from "../../core/tailnet/ways";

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
      const login = withOtherWays(connection, state, node);
      return new NodeShell(caller, node, login, { ...data, time_limit: limit });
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

/** In a tailnet, the server through which the stored login goes may be down, or may have left. */
function withOtherWays(stored: Login, state: StackState, node: string): Login {
  const memory = state.record?.memory;
  const was = memory?.nodes[node];
  if (!memory?.tailnet || !was || !mayMove(was)) return stored;
  const servers = serverNames(memory)
    .flatMap((name) => state.partOf(name, "host") ?? [])
    .map((host) => commandInputs(host).connection);
  const direct = was.viaTailnet ? { host: was.host, port: was.port } : stored;
  const isStored = ({ host, proxy }: Endpoint): boolean =>
    host === stored.host && isDeepStrictEqual(proxy, stored.proxy);
  return { ...stored, otherWays: waysTo(direct, was, servers).filter((way) => !isStored(way)) };
}

/** For a host that its Command's one way no longer leads to. Tells whether that worked. */
export async function uninstallByAnotherWay(
  caller: Caller,
  state: StackState,
  node: string,
): Promise<boolean> {
  const { delete: uninstall, stdin } = commandInputs(state.partOf(node, "host") as StoredResource);
  const shell = NodeShell.of(caller, state, node);
  if (!uninstall || !shell.connection.otherWays?.length) return false;
  return shell.exec(uninstall, stdin).then(
    () => true,
    (error: unknown) => (error instanceof K3spanError ? false : Promise.reject(error as Error)),
  );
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
