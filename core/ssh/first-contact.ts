// Learns a host's key before any credential is sent to it.
import { codeOf } from "../durable-file";
import { K3spanError, messageOf } from "../errors";
import { announcedKeys, type Endpoint, type Login, presentedKey, signsWithSha1 } from "./connect";
import { bestHostKey, type KnownHosts, locallyKnownKey } from "./known-hosts";
import { retryFor } from "../retries";

export interface Contact extends Endpoint {
  readonly node: string;
  readonly port: number;
  /** A cloud has just made the machine: it may be booting, and its address was another's before. */
  readonly isNew: boolean;
  /** How long the host may take to answer, in seconds. @default 300 for a new machine, else 5 */
  readonly bootTimeout?: number | undefined;
  readonly knownHosts?: KnownHosts | undefined;
  /** For k3span's own client, which can verify an RSA key. */
  readonly acceptsRsa?: boolean;
  /** Used only under an RSA key of known_hosts, to learn a better one. */
  readonly credentials?: Omit<Login, keyof Endpoint | "hostKey"> | undefined;
}

/** The key that known_hosts has for the host, else the one that the host presents now. */
export async function firstHostKey(contact: Contact): Promise<string> {
  const { node, host, port, isNew, knownHosts, acceptsRsa } = contact;
  const known = isNew ? undefined : locallyKnownKey(host, port, knownHosts);
  if (!known && knownHosts?.strict) {
    throw new K3spanError(
      "unreachable",
      `node ${node}: no known_hosts file has a key of ${knownHosts.alias ?? host}, and ssh's config sets StrictHostKeyChecking. Add the key there, or give it as ssh.hostKey.`,
    );
  }
  const key = known ?? (await awaitKey(contact));
  return isRsa(key) && !acceptsRsa ? inPlaceOfRsa(contact, key) : key;
}

const isRsa = (key: string): boolean => key.startsWith("ssh-rsa ");

/**
 * The command provider verifies RSA only by SHA-1. To take whatever other key the host presents
 * would throw away the trust in the known one, so the host is asked under that.
 */
async function inPlaceOfRsa(contact: Contact, hostKey: string): Promise<string> {
  const { node, host, port, proxy, credentials } = contact;
  if (await signsWithSha1({ host, port, proxy })) return hostKey;
  let failure = "";
  if (credentials) {
    try {
      const best = bestHostKey(await announcedKeys({ ...credentials, host, port, proxy, hostKey }));
      if (best && !isRsa(best)) return best;
    } catch (error) {
      failure = ` (It could not be asked for another: ${messageOf(error)}.)`;
    }
  }
  throw new K3spanError(
    "unreachable",
    `node ${node}: only an RSA key is known of ${host}, and Pulumi cannot verify that.${failure} ` +
      "Give its /etc/ssh/ssh_host_ed25519_key.pub as ssh.hostKey; 'ssh-keygen -A' there makes one.",
  );
}

async function awaitKey(contact: Contact): Promise<string> {
  const { node, host, port, proxy, isNew, bootTimeout = isNew ? 300 : 5 } = contact;
  try {
    return await retryFor({ seconds: bootTimeout, pauseMs: 1000 }, () =>
      presentedKey({ host, port, proxy }),
    );
  } catch (error) {
    throw new K3spanError(
      "unreachable",
      `node ${node}: cannot reach SSH at ${host} port ${port}: ${reason(error)}. ` +
        (isNew
          ? "Check that adminCidrs admits this machine's address, and that the machine has booted."
          : "Check the address and the port, and that sshd and any firewall admit this machine."),
    );
  }
}

function reason(error: unknown): string {
  const reasons: Record<string, string> = {
    ECONNREFUSED: "connection refused",
    EHOSTUNREACH: "no route to the host",
    ENETUNREACH: "no route to its network",
    ENOTFOUND: "the name does not resolve",
    EAI_AGAIN: "the name does not resolve",
  };
  return reasons[codeOf(error)] ?? messageOf(error);
}
