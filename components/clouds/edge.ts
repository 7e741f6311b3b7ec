import * as pulumi from "@pulumi/pulumi";
import type { NodeMemory } from "../../core/state/cluster-state";
import type { PlannedEdgeNode, PlannedSsh } from "../../core/spec/plan";
import { addressOf } from "../../core/ssh/address";
import { from, inputsOf, type Source } from "../inputs/node-inputs";
import { internal } from "../internal";
import type { Machine, MachineWithKnownHosts } from "../nodes/machine";

/** A machine that the user already has, or that the user's program makes. */
export function edgeMachine(
  node: PlannedEdgeNode,
  memory: NodeMemory | undefined,
): MachineWithKnownHosts {
  const { host, ssh } = node;
  const { machine: own, ...sources } = inputsOf(node);
  const { connection, sudoPassword } = loginAt(from(sources.host, host), ssh, sources.login);
  // A name is looked up once, so that another resolver elsewhere restarts nothing.
  const hostAddress = (): string | Promise<string | undefined> =>
    (memory?.host === host ? memory.hostAddress : undefined) ?? addressOf(host);
  return {
    ...own,
    connection: { ...own?.connection, ...connection },
    sudoPassword,
    [internal]: { knownHosts: ssh.knownHosts },
    pinnedHostKey: own?.pinnedHostKey ?? lastHostKey(own?.id, memory),
    privateAddress: from(sources.privateAddress, node.privateAddress),
    publicAddress:
      from(sources.publicAddress, node.publicAddress) ??
      sources.host?.apply(async () => hostAddress()) ??
      hostAddress(),
  };
}

/** A machine under a new id has a key of its own. */
function lastHostKey(id: Machine["id"], memory: NodeMemory | undefined): Machine["pinnedHostKey"] {
  if (id === undefined || !memory) return memory?.hostKey;
  return pulumi.output(id).apply((now) => (now === memory.instanceId ? memory.hostKey : undefined));
}

export function loginAt(
  host: pulumi.Input<string>,
  ssh: PlannedSsh,
  source?: Source,
): Pick<Machine, "connection" | "sudoPassword"> {
  return {
    connection: {
      host,
      port: ssh.port,
      user: from(source, ssh.user),
      privateKey: from(source, ssh.key),
      privateKeyPassword: from(source, ssh.key && ssh.passphrase),
      password: from(source, ssh.password),
      hostKey: from(source, ssh.hostKey),
      ...(ssh.agentSocket && { agentSocketPath: ssh.agentSocket }),
    },
    sudoPassword: from(source, ssh.sudoPassword),
  };
}
