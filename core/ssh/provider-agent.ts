// The SSH agent as the command provider needs it. That fails on an agent that has gone, as one does
// under tmux or sudo, even with a key of its own. And it offers all of an agent's keys, in their order.
import { once } from "node:events";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmdirSync,
  rmSync,
} from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import {
  agentAnswers,
  agentKeys,
  agentMessages,
  askAgent,
  messagesIn,
  preferAgentKey,
} from "./agent";
import { fields, keyBlob, keyLine, readFields, uint32 } from "./wire";

/** For Pulumi that is yet to be started: lends `use` the variables that give it a fit agent. */
export async function withProviderAgent<T>(
  env: NodeJS.ProcessEnv,
  use: (variables: Record<string, string>) => Promise<T>,
): Promise<T> {
  const { SSH_AUTH_SOCK: upstream } = env;
  if (upstream && !(await agentAnswers(upstream))) return use({ SSH_AUTH_SOCK: "" });
  if ((await agentKeys(upstream)).length < 2 || process.platform === "win32") return use({});
  const folder = mkdtempSync(path.join(tmpdir(), "k3span-agent-"));
  const socket = path.join(folder, "socket");
  const relay = await serveAgent(socket, upstream);
  try {
    return await use({ SSH_AUTH_SOCK: socket });
  } finally {
    relay.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/**
 * For a program, which has no say in its providers' variables: until it ends, an agent without keys
 * answers in the place of one that has gone.
 */
export async function standInForDeadAgent({
  SSH_AUTH_SOCK: socket,
}: NodeJS.ProcessEnv): Promise<void> {
  if (!socket || (await agentAnswers(socket))) return;
  const folder = path.dirname(socket);
  const isFolderGone = !existsSync(folder);
  if (isFolderGone) mkdirSync(folder, { mode: 0o700 });
  if (lstatSync(socket, { throwIfNoEntry: false })?.isSocket()) rmSync(socket);
  await serveAgent(socket, undefined);
  process.once("exit", () => {
    rmSync(socket, { force: true });
    if (isFolderGone && readdirSync(folder).length === 0) rmdirSync(folder);
  });
}

/** Lists the keys of `upstream` with the preferred ones first, and has it sign. It keeps no process alive. */
async function serveAgent(socket: string, upstream: string | undefined): Promise<Server> {
  async function answer(request: Buffer): Promise<Buffer> {
    if (request[0] === agentMessages.list) {
      const keys = await agentKeys(upstream);
      const listed = keys.flatMap(({ publicKey, comment }) => [keyBlob(publicKey), comment]);
      return Buffer.concat([
        Buffer.of(agentMessages.identities),
        uint32(keys.length),
        fields(...listed),
      ]);
    }
    if (request[0] !== agentMessages.sign || !upstream) return Buffer.of(agentMessages.failure);
    // A client asks for a signature only once a server has said that it knows the key.
    for (const blob of readFields(request.subarray(1), 1)) preferAgentKey(keyLine(blob));
    return askAgent(upstream, request);
  }

  async function converse(client: Socket): Promise<void> {
    for await (const request of messagesIn(client)) client.write(fields(await answer(request)));
  }

  const server = createServer(
    (client) => void converse(client.unref()).catch(() => client.destroy()),
  );
  await once(server.listen(socket).unref(), "listening");
  return server;
}
