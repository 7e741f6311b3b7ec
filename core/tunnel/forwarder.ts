// Channels to the API of whichever server answers.
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "ssh2";
import { messageOf } from "../errors";
import { forward, withLogin } from "../ssh/connect";
import type { Target } from "./protocol";

/** Milliseconds before the next server is tried too. Kubernetes' clients wait ten seconds in all. */
const headStart = 2000;

export class Forwarder {
  /** The one that answered last comes first. */
  private targets: Target[] = [];
  private readonly clients = new Map<Target, Promise<Client>>();

  add(target: Target): void {
    this.targets.push(target);
  }

  /** Rejects with an AggregateError of each server's reason. */
  async open(): Promise<Duplex> {
    const attempts = [];
    for (const target of this.targets) {
      const attempt = this.openOn(target).then((channel) => ({ target, channel }));
      attempts.push(attempt);
      if (await Promise.race([attempt.catch(() => undefined), sleep(headStart)])) break;
    }
    const first = await Promise.any(attempts);
    this.targets = [first.target, ...this.targets.filter((it) => it !== first.target)];
    for (const attempt of attempts)
      attempt.then((it) => it === first || it.channel.destroy(), noop);
    return first.channel;
  }

  private async openOn(target: Target): Promise<Duplex> {
    try {
      return await forward(await this.clientOf(target), target.host, target.port);
    } catch (error) {
      const reason = messageOf(error);
      const advice = /open failed|prohibited/.test(reason)
        ? ". Its sshd must have AllowTcpForwarding yes"
        : "";
      throw new Error(`${target.name}: ${reason}${advice}`);
    }
  }

  /** One login carries all channels, until it fails. */
  private clientOf(target: Target): Promise<Client> {
    const client =
      this.clients.get(target) ??
      new Promise<Client>((resolve, reject) => {
        const keep = (it: Client): Promise<never> => {
          resolve(it.setNoDelay());
          return new Promise(noop);
        };
        withLogin(target.login, { keepaliveSeconds: 4 }, keep).catch((error: Error) => {
          this.clients.delete(target);
          reject(error);
        });
      });
    this.clients.set(target, client);
    return client;
  }
}

function noop(): void {}
