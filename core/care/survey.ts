import type { ClusterMemory } from "../spec/memory";
import { isCloudNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import { presentedKey } from "../ssh/connect";
import { firstHostKey } from "../ssh/first-contact";
import { JumpHosts } from "../ssh/jump";
import type { Survey } from "./operation";
import { Servers } from "./servers";

/**
 * Looks at the hosts that a change concerns. With nothing changed, it contacts none.
 * @param needsServer whether the update will work through a server whatever the spec says
 */
export async function surveyHosts(
  spec: Spec,
  memory: ClusterMemory,
  needsServer: boolean,
): Promise<Survey> {
  const jumpHosts = new JumpHosts(memory);
  const servers = new Servers(spec, memory, jumpHosts);
  const [moved, { live, down }] = await Promise.all([
    movedNodes(spec, memory, jumpHosts),
    needsServer && servers.known.length > 1 ? servers.firstLive() : { live: undefined, down: [] },
  ]);
  // With none alive, the update's own errors say more than a guess would.
  return { moved, down: live ? down.map(({ name }) => name) : [] };
}

/** A new address is the same machine if that still presents the pinned key. */
async function movedNodes(
  spec: Spec,
  memory: ClusterMemory,
  jumpHosts: JumpHosts,
): Promise<Survey["moved"]> {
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
    const { user, password, key: privateKey, passphrase: privateKeyPassword } = node.ssh;
    const credentials = { user, password, privateKey, privateKeyPassword };
    const key = await firstHostKey({ ...endpoint, node: node.name, isNew: false, credentials });
    if (
      (await presentedKey(endpoint, was.hostKey).catch(() => presentedKey(endpoint))) ===
      was.hostKey
    )
      return;
    moved[node.name] = node.ssh.hostKey ?? key;
  });
  await Promise.all(looks);
  return moved;
}
