// ssh2 puts a login's signature together itself, and knows how only for plain keys. With these, the
// agent's own goes out as it is, so certificates and hardware tokens work too. Its version is pinned.
import type * as ssh2 from "ssh2";
import { signWithAgent } from "./agent";
import { keyPairFrom } from "./keys";
import { fields, keyBlob } from "./wire";

type Signer = (data: Buffer, done: (signature: Buffer) => void) => void;

interface Protocol {
  authPK(user: string, key: ssh2.ParsedKey, algorithm?: string, sign?: Signer): void;
  readonly _authsQueue: string[];
  readonly _kex: { readonly sessionID: Buffer };
  readonly _packetRW: {
    readonly write: {
      allocStart: number;
      alloc(length: number): Buffer;
      finalize(packet: Buffer): Buffer;
    };
  };
}

const userAuthRequest = 50;

const agentKeys = new WeakMap<ssh2.ParsedKey, { socket: string; publicKey: string }>();

/** What ssh2 takes for a private key. It works on a client that `signThroughAgents` has prepared. */
export function keyInAgent(
  { utils }: typeof ssh2,
  socket: string,
  publicKey: string,
): ssh2.ParsedKey {
  const [type = ""] = publicKey.split(" ");
  const key = Object.assign(utils.parseKey(keyPairFrom("").privateKey) as ssh2.ParsedKey, {
    // Servers no longer take SHA-1, and ssh2 knows that only of RSA keys without a certificate.
    type: type.replace(/^ssh-rsa-cert/, "rsa-sha2-256-cert"),
    getPublicSSH: () => keyBlob(publicKey),
  });
  agentKeys.set(key, { socket, publicKey });
  return key;
}

/** @param client one whose `connect` has been called */
export function signThroughAgents(client: ssh2.Client): void {
  const { _protocol: protocol } = client as unknown as { _protocol: Protocol };
  const original = protocol.authPK.bind(protocol);
  protocol.authPK = (user, key, algorithm = key.type, sign) => {
    const held = agentKeys.get(key);
    if (!held || !sign) return original(user, key, algorithm, sign);
    const request = Buffer.concat([
      Buffer.of(userAuthRequest),
      fields(user, "ssh-connection", "publickey"),
      Buffer.of(1),
      fields(algorithm, key.getPublicSSH()),
    ]);
    const signed = Buffer.concat([fields(protocol._kex.sessionID), request]);
    signWithAgent(held.socket, held.publicKey, signed, algorithm)
      .then((signature) => send(protocol, Buffer.concat([request, fields(signature)])))
      .catch((error: unknown) => client.emit("error", error));
  };
}

function send(protocol: Protocol, payload: Buffer): void {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- it has no types
  const { sendPacket } = require("ssh2/lib/protocol/utils.js") as {
    sendPacket: (protocol: Protocol, packet: Buffer) => void;
  };
  const { write } = protocol._packetRW;
  const packet = write.alloc(payload.length);
  packet.set(payload, write.allocStart);
  protocol._authsQueue.push("publickey");
  sendPacket(protocol, write.finalize(packet));
}
