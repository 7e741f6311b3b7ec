import { once } from "node:events";
import { connect } from "node:net";

/**
 * Variables that hide an SSH agent that has gone, as one does under tmux or sudo.
 * The command provider would fail on it, even with a key of its own.
 */
export async function withoutDeadAgent(env: NodeJS.ProcessEnv): Promise<Record<string, string>> {
  if (!env.SSH_AUTH_SOCK) return {};
  const socket = connect({ path: env.SSH_AUTH_SOCK });
  try {
    await once(socket, "connect");
    return {};
  } catch {
    return { SSH_AUTH_SOCK: "" };
  } finally {
    socket.destroy();
  }
}
