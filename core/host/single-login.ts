import type { Client } from "ssh2";
import { RemoteShell } from "./runner";

class LoggedInShell extends RemoteShell {
  constructor(
    { node, connection, data }: RemoteShell,
    private readonly client: Client,
  ) {
    super({}, node, connection, data);
  }

  override connected<T>(_timeLimit: number, use: (client: Client) => Promise<T>): Promise<T> {
    return use(this.client);
  }
}

/**
 * Lends `use` a shell whose scripts all share one login.
 * @param timeLimit seconds for all of them, in the place of each one's own; 0 is no limit
 */
export function withSingleLogin<T>(
  shell: RemoteShell,
  timeLimit: number,
  use: (shell: RemoteShell) => Promise<T>,
): Promise<T> {
  return shell.connected(timeLimit, (client) => use(new LoggedInShell(shell, client)));
}
