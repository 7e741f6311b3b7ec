// Keeps the connections to one jump host within what its sshd admits.
import pLimit from "p-limit";
import type { Client } from "ssh2";
import type { Endpoint } from "../ssh/connect";
import { RemoteShell } from "./runner";

/** By default, sshd drops connections once ten are logging in. Two are left for the roster and others. */
export const perJumpHost = 8;

const queues = new Map<string, pLimit.Limit>();

/** Runs `work`, which opens one connection at a time, once the jump host has room for it. */
export function throttled<T>(jumpHost: Endpoint | undefined, work: () => Promise<T>): Promise<T> {
  if (!jumpHost) return work();
  const endpoint = `${jumpHost.host} ${jumpHost.port ?? 22}`;
  const queue = queues.get(endpoint) ?? pLimit(perJumpHost);
  queues.set(endpoint, queue);
  return queue(work);
}

/** For work on many nodes side by side. */
export class ThrottledShell extends RemoteShell {
  override connected<T>(timeLimit: number, use: (client: Client) => Promise<T>): Promise<T> {
    return throttled(this.connection.proxy, () => super.connected(timeLimit, use));
  }
}
