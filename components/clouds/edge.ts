import type { NodeMemory } from "../../core/state/cluster-state";
import type { PlannedEdgeNode } from "../../core/spec/plan";
import type { SshSpec } from "../../core/spec/schema";
import { addressOf } from "../../core/ssh/address";
import type { Machine } from "../nodes/machine";

/** A machine that the user already has. */
export function edgeMachine(node: PlannedEdgeNode, memory: NodeMemory | undefined): Machine {
  const { host, ssh } = node;
  return {
    ...loginAt(host, ssh),
    pinnedHostKey: memory?.hostKey,
    privateAddress: node.privateAddress,
    // A name is looked up once, so that another resolver elsewhere restarts nothing.
    publicAddress:
      node.publicAddress ??
      (memory?.host === host ? memory.hostAddress : undefined) ??
      addressOf(host),
  };
}

export function loginAt(host: string, ssh: SshSpec): Pick<Machine, "connection" | "sudoPassword"> {
  return {
    connection: {
      host,
      port: ssh.port,
      user: ssh.user,
      privateKey: ssh.key,
      privateKeyPassword: ssh.key && ssh.passphrase,
      password: ssh.password,
      hostKey: ssh.hostKey,
    },
    sudoPassword: ssh.sudoPassword,
  };
}
