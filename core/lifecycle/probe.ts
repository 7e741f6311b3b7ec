import { scriptResult } from "../host/script";
import { hostData } from "../host/node-data";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { isCloudNode, loginOf, type PlannedEdgeNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import { presentedKey } from "../ssh/connect";
import { firstHostKey } from "../ssh/first-contact";
import { JumpHosts } from "../host/jump";
import { hostSettingsOf } from "./host-settings";
import type { Probe } from "../state/operation";
import { Servers } from "./servers";
import { NodeShells } from "./shells";
import { ThrottledShell } from "../host/throttle";

/**
 * Looks at the hosts that a change concerns. With nothing changed, it contacts none.
 * @param needsServer whether the update will work through a server whatever the spec says
 */
export async function probeHosts(
  spec: Spec,
  memory: ClusterMemory,
  needsServer: boolean,
): Promise<Probe> {
  const jumpHosts = new JumpHosts(memory);
  const shells = new NodeShells(spec, memory, jumpHosts);
  const servers = new Servers(shells);
  const [moved, { live, down }] = await Promise.all([
    movedNodes(shells, jumpHosts),
    needsServer && servers.count > 1 ? servers.firstLive() : { live: undefined, down: [] },
  ]);
  // With none alive, the update's own errors say more than a guess would.
  return { moved, down: live ? down.map(({ name }) => name) : [] };
}

/** A new address is the same machine if that still presents the pinned key, and is no clone. */
async function movedNodes(shells: NodeShells, jumpHosts: JumpHosts): Promise<Probe["moved"]> {
  const { spec, memory } = shells;
  const moved: Record<string, string> = {};
  const looks = plannedNodes(spec).map(async (node) => {
    const was = memory.nodes[node.name];
    if (
      isCloudNode(node) ||
      was?.cloud !== "edge" ||
      (was.host === node.host && was.port === node.ssh.port)
    )
      return;
    const endpoint = {
      host: node.host,
      port: node.ssh.port,
      proxy: await jumpHosts.loginFor(node),
    };
    // This also makes sure that the host answers, before its key is taken for another's.
    const key = await firstHostKey({
      ...endpoint,
      node: node.name,
      isNew: false,
      credentials: loginOf(node.ssh),
      knownHosts: node.ssh.knownHosts,
    });
    const presented = await presentedKey(endpoint, was.hostKey).catch(() => presentedKey(endpoint));
    if (presented === was.hostKey && !(await isClone(shells, node, was))) return;
    moved[node.name] = node.ssh.hostKey ?? key;
  });
  await Promise.all(looks);
  return moved;
}

/** Machines from one image share their SSH keys. Such a twin lacks the node's claim, or runs beside the old host. */
async function isClone(
  shells: NodeShells,
  node: PlannedEdgeNode,
  was: NodeMemory,
): Promise<boolean> {
  const look = async (at: PlannedEdgeNode): Promise<string> => {
    const { session, data } = await shells.of(at, { proxy: "" });
    // Any other way would lead to the node's own host.
    const shell = new ThrottledShell(session, at.name, await shells.directLogin(at), data);
    return shell.run("fixes", "look", { timeLimit: 20 });
  };
  const [here, there] = await Promise.all([
    look(node),
    look({ ...node, host: was.host, ssh: { ...node.ssh, port: was.port } }).catch(() => undefined),
  ]);
  const { owner } = hostData(hostSettingsOf(node, shells.spec, shells.memory));
  return (
    scriptResult(here, "owner") !== owner ||
    (there !== undefined && scriptResult(there, "boot") !== scriptResult(here, "boot"))
  );
}
