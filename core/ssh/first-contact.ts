// Learns a host's key before any credential is sent to it.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError, messageOf } from "../errors";
import { type Endpoint, presentedKey } from "./connect";
import { knownHostKey } from "./known-hosts";

export interface Contact extends Endpoint {
  readonly node: string;
  readonly port: number;
  /** A cloud has just made the machine: it may be booting, and its address was another's before. */
  readonly isNew: boolean;
  /** How long a new machine may take to answer, in seconds. @default 300 */
  readonly bootTimeout?: number | undefined;
}

/** The key that known_hosts has for the host, else the one that the host presents now. */
export async function firstHostKey(contact: Contact): Promise<string> {
  const { node, host, port, proxy, isNew, bootTimeout = 300 } = contact;
  const knownHosts = [path.join(homedir(), ".ssh/known_hosts"), "/etc/ssh/ssh_known_hosts"]
    .filter((file) => existsSync(file))
    .map((file) => readFileSync(file, "utf8"));
  const known = !isNew && knownHostKey(knownHosts.join("\n"), host, port);
  if (known) return known;

  const deadline = Date.now() + (isNew ? bootTimeout * 1000 : 5_000);
  for (;;) {
    try {
      return await presentedKey({ host, port, proxy });
    } catch (error) {
      if (Date.now() < deadline) {
        await sleep(1000);
        continue;
      }
      throw new K3spanError(
        "unreachable",
        `node ${node}: cannot reach SSH at ${host} port ${port}: ${reason(error)}. ` +
          (isNew
            ? "Check that adminCidrs admits this machine's address, and that the machine has booted."
            : "Check the address and the port, and that sshd and any firewall admit this machine."),
      );
    }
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
  return reasons[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
}
