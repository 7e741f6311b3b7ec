// Whether running hosts let in the SSH keys that a spec now gives them.
import pLimit from "p-limit";
import { K3spanError, messageOf } from "../errors";
import { ThrottledShell } from "../host/throttle";
import { isCloudNode, type PlannedNode, plannedNodes, type PlannedSsh } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { KeyRotation } from "../state/key-rotations";
import type { Probe } from "../state/operation";
import { NodeShells } from "./shells";

export interface KeyChange {
  readonly before: Spec;
  /** Nodes whose new key the command asks for by name. */
  readonly named: readonly string[];
  readonly rotation: KeyRotation | undefined;
  readonly warn: (message: string) => void;
}

/** Gives the keys that clouds' machines are to be reached with from now on. Refuses one that would lock k3span out. */
export async function tryChangedKeys(
  shells: NodeShells,
  change: KeyChange,
): Promise<Probe["newKeys"]> {
  const { before, named, rotation, warn } = change;
  if (rotation) return Object.fromEntries(rotation.nodes.map((name) => [name, rotation]));

  const last = new Map(plannedNodes(before).map((node) => [node.name, node]));
  const changed = plannedNodes(shells.spec).filter(({ name, host, ssh }) => {
    const was = last.get(name);
    const isNewToIt = ssh.key !== was?.ssh.key && ssh.key !== shells.memory.nodes[name]?.ssh?.key;
    return was && ssh.key && isNewToIt && was.host === host && was.ssh.port === ssh.port;
  });

  const newKeys: Record<string, PlannedSsh> = {};
  const attempt = async (node: PlannedNode): Promise<void> => {
    const { name, ssh } = node;
    const { connection } = await shells.of(node);
    const login = { ...connection, privateKey: ssh.key, privateKeyPassword: ssh.passphrase };
    const shell = new ThrottledShell({}, name, login);
    const refusal = await shell.awaitLogin(0).then(() => undefined, messageOf);
    if (!refusal) return void (newKeys[name] = ssh);

    const advice = 'To move running hosts to another key, use "k3span rotate-ssh-key".';
    if (isCloudNode(node) && !named.includes(name))
      return warn(
        `node ${name}: its machine keeps the SSH key that it has, and new ones get the spec's. ${advice}`,
      );
    // A host that is away is for the update to pass over.
    if (isCloudNode(node) || !(await shell.silence()))
      throw new K3spanError(
        "refused",
        `${refusal}\nThat is with its new SSH key, so nothing was changed. ${advice}`,
      );
  };
  const limit = pLimit(32);
  await Promise.all(changed.map((node) => limit(attempt, node)));
  return newKeys;
}
