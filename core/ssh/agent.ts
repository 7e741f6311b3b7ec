// A client of the SSH agent. ssh2's own drops certificates and keys on hardware tokens.
import { once } from "node:events";
import { connect } from "node:net";
import { fields, keyBlob, keyLine, readFields, uint32 } from "./wire";

export const agentMessages = { failure: 5, list: 11, identities: 12, sign: 13, signature: 14 };

export interface AgentKey {
  /** As `type base64`. */
  readonly publicKey: string;
  readonly comment: string;
}

/** A server hangs up after a few keys that it does not know, so those that have worked go first. */
const preferredKeys = new Set<string>();

export function preferAgentKey(publicKey: string): void {
  preferredKeys.add(publicKey);
}

/** The preferred ones first. None if the agent does not answer. */
export async function agentKeys(socket: string | undefined): Promise<AgentKey[]> {
  if (!socket) return [];
  const answer = await askAgent(socket, Buffer.of(agentMessages.list)).catch(() => undefined);
  if (answer?.[0] !== agentMessages.identities) return [];
  // After the message's type comes the number of keys.
  const parts = readFields(answer.subarray(5));
  const keys = parts.flatMap((blob, index) =>
    index % 2 === 0 ? { publicKey: keyLine(blob), comment: String(parts[index + 1]) } : [],
  );
  const rank = ({ publicKey }: AgentKey): number => (preferredKeys.has(publicKey) ? 0 : 1);
  return keys.sort((a, b) => rank(a) - rank(b));
}

/** The signature as it goes to the server, with its algorithm's name. */
export async function signWithAgent(
  socket: string,
  publicKey: string,
  data: Buffer,
  algorithm: string,
): Promise<Buffer> {
  const flags = algorithm.startsWith("rsa-sha2-256")
    ? 2
    : algorithm.startsWith("rsa-sha2-512")
      ? 4
      : 0;
  const request = [Buffer.of(agentMessages.sign), fields(keyBlob(publicKey), data), uint32(flags)];
  const answer = await askAgent(socket, Buffer.concat(request));
  const [signature] = readFields(answer.subarray(1));
  if (answer[0] !== agentMessages.signature || !signature)
    throw new Error("the SSH agent refused to sign");
  return signature;
}

export async function askAgent(socket: string, request: Buffer): Promise<Buffer> {
  // A hardware token waits for a touch.
  const connection = connect({ path: socket, signal: AbortSignal.timeout(60_000) });
  try {
    await once(connection, "connect");
    connection.write(fields(request));
    for await (const answer of messagesIn(connection)) return answer;
    throw new Error("the SSH agent hung up");
  } finally {
    connection.destroy();
  }
}

export async function* messagesIn(stream: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let unread = Buffer.alloc(0);
  for await (const chunk of stream) {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32BE()) {
      const end = 4 + unread.readUInt32BE();
      yield unread.subarray(4, end);
      unread = unread.subarray(end);
    }
  }
}

export async function agentAnswers(socket: string): Promise<boolean> {
  const connection = connect({ path: socket });
  try {
    await once(connection, "connect");
    return true;
  } catch {
    return false;
  } finally {
    connection.destroy();
  }
}
