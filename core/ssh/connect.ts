// k3span's own SSH client, for what a Command cannot do: first contact, and steps between Commands.
import { once } from "node:events";
import type { Duplex } from "node:stream";
import type * as ssh2 from "ssh2";
import type { AnyAuthMethod, Client, ConnectConfig, ParsedKey, ServerHostKeyAlgorithm } from "ssh2";
import { messageOf } from "../errors";
import { type Credential, credentialsOf, LoginRefused, type Secrets } from "./credentials";
import { readableKey } from "./keys";
import { keyInAgent, signThroughAgents } from "./ssh2-internals";
import { keyLine } from "./wire";
import { firstThatOpens } from "./first-that-opens";

export interface Endpoint {
  readonly host: string;
  readonly port?: number | undefined;
  /** A jump host. */
  readonly proxy?: Login | undefined;
}

/** In the shape of the command provider's `connection`. */
export interface Login extends Endpoint, Secrets {
  readonly user?: string | undefined;
  /** The pinned key, as `type base64`. */
  readonly hostKey: string;
  /** Further ways to the same host, which only k3span's own client tries. */
  readonly otherWays?: readonly Endpoint[] | undefined;
}

export interface SessionOptions {
  readonly signal?: AbortSignal | undefined;
  /** Over the process's own, for SSH_AUTH_SOCK. */
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** A host that is silent four times as long has gone. @default 15 */
  readonly keepaliveSeconds?: number | undefined;
}

const handshakeMilliseconds = 15_000;

/** Lends `use` a client that has logged in. It rejects as soon as the connection fails. */
export async function withLogin<T>(
  login: Login,
  options: SessionOptions,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const credentials = await credentialsOf(login, { ...process.env, ...options.env });
  if (!login.otherWays?.length) return logIn(login, credentials, options, use);
  return firstThatOpens(everyWayOf(login), options.signal, (way, signal, claim) =>
    logIn(way, credentials, { ...options, signal }, (client) => {
      claim();
      return use(client);
    }),
  );
}

/** The login itself comes first. */
export function everyWayOf({ otherWays = [], ...login }: Login): Login[] {
  return [login, ...otherWays.map(({ host, port, proxy }) => ({ ...login, host, port, proxy }))];
}

/** The first of these that the host lets in; undefined if it asks for none. */
export function acceptedCredential(
  login: Login,
  credentials: readonly Credential[],
  options: SessionOptions,
): Promise<Credential | undefined> {
  return logIn(login, credentials, options, (_, accepted) => Promise.resolve(accepted));
}

export function describeLogin({ user = "root", host, port = 22 }: Login): string {
  return `${user} at ${host} port ${port}`;
}

async function logIn<T>(
  login: Login,
  credentials: readonly Credential[],
  options: SessionOptions,
  use: (client: Client, accepted: Credential | undefined) => Promise<T>,
): Promise<T> {
  const { user: username = "root", hostKey } = login;
  const library = await loadSsh2();
  const attempts = credentials.flatMap((credential) =>
    methodsFor(library, username, credential).map((method) => ({ credential, method })),
  );
  // The first attempt is with no credential, which is all that Tailscale's SSH wants.
  let made = -1;
  const config: ConnectConfig = {
    username,
    authHandler: () => (made++ < 0 ? "none" : (attempts[made - 1]?.method ?? false)),
    algorithms: { serverHostKey: algorithmsFor(hostKey) },
    hostVerifier: (presented: Buffer) => keyLine(presented) === hostKey,
  };
  return withClient(login, config, options, async (client) => {
    signThroughAgents(client);
    await once(client, "ready");
    return use(client, attempts[made - 1]?.credential);
  }).catch((error: unknown) => {
    if (!/^(All configured authentication|Too many authentication)/i.test(messageOf(error)))
      throw error;
    const tried = [...new Set(attempts.slice(0, made).map(({ credential }) => credential))];
    throw new LoginRefused(describeLogin(login), tried, credentials.slice(tried.length));
  });
}

function methodsFor(
  library: typeof ssh2,
  username: string,
  credential: Credential,
): AnyAuthMethod[] {
  if (credential.kind === "agent")
    return [
      {
        type: "publickey",
        username,
        key: keyInAgent(library, credential.socket, credential.publicKey),
      },
    ];
  if (credential.kind === "key") {
    const key = library.utils.parseKey(readableKey(credential.privateKey), credential.passphrase);
    if (key instanceof Error) throw new Error(`Cannot parse privateKey: ${key.message}`);
    return [{ type: "publickey", username, key }];
  }
  const { password } = credential;
  return [
    { type: "password", username, password },
    // PAM often takes a password only this way.
    {
      type: "keyboard-interactive",
      username,
      prompt: (_name, _text, _language, prompts, answer) => answer(prompts.map(() => password)),
    },
  ];
}

/** Most updates need no connection of the program's own. */
async function loadSsh2(): Promise<typeof ssh2> {
  return (await import("ssh2")).default;
}

/**
 * The key that a host presents. It goes no further than the key exchange.
 * @param like a key whose type to ask for
 */
export function presentedKey(endpoint: Endpoint, like?: string): Promise<string> {
  return exchangeKeys(endpoint, like ? algorithmsFor(like) : undefined);
}

/** Whether a host still signs with RSA and SHA-1, as OpenSSH did before 8.8. */
export function signsWithSha1(endpoint: Endpoint): Promise<boolean> {
  return exchangeKeys(endpoint, ["ssh-rsa"]).then(
    () => true,
    (error: unknown) => !messageOf(error).includes("no matching host key"),
  );
}

/** The keys that OpenSSH announces after a login, and proves that it holds. */
export function announcedKeys(login: Login): Promise<string[]> {
  return withLogin(login, { signal: AbortSignal.timeout(20_000) }, async (client) => {
    const [keys] = (await once(client, "hostkeys")) as [ParsedKey[]];
    return keys.map((key) => keyLine(key.getPublicSSH()));
  });
}

function exchangeKeys(
  endpoint: Endpoint,
  serverHostKey?: ServerHostKeyAlgorithm[],
): Promise<string> {
  return new Promise((resolve, reject) => {
    const config: ConnectConfig = {
      username: "none",
      algorithms: serverHostKey ? { serverHostKey } : {},
      hostVerifier: (presented: Buffer) => {
        resolve(keyLine(presented));
        return false;
      },
    };
    withClient(endpoint, config, {}, (client) => once(client, "ready")).catch(reject);
  });
}

async function withClient<T>(
  { host, port = 22, proxy }: Endpoint,
  config: ConnectConfig,
  options: SessionOptions,
  use: (client: Client) => Promise<T>,
): Promise<T> {
  const { Client } = await loadSsh2();
  const { signal, keepaliveSeconds = 15 } = options;

  async function connect(sock?: Duplex): Promise<T> {
    signal?.throwIfAborted();
    const client = new Client();
    const abort = (): void => void client.emit("error", signal?.reason);
    const failed = new Promise<never>((_, reject) => {
      client.on("error", reject).on("close", () => reject(new Error("EOF")));
    });
    signal?.addEventListener("abort", abort);
    try {
      client.connect({
        ...config,
        host,
        port,
        sock,
        readyTimeout: handshakeMilliseconds,
        keepaliveInterval: keepaliveSeconds * 1000,
      });
      // SSH is a dialogue of small packets, each of which would wait 40 ms for a delayed ACK.
      client.setNoDelay(true);
      return await Promise.race([failed, use(client)]);
    } finally {
      signal?.removeEventListener("abort", abort);
      client.destroy();
    }
  }

  if (!proxy) return connect();
  let reached = false;
  return withLogin(proxy, options, async (jump) => {
    reached = true;
    return connect(await forward(jump, host, port));
  }).catch((error: unknown) => {
    throw reached ? error : new Error(`jump host ${proxy.host}: ${messageOf(error)}`);
  });
}

/** A jump host would wait two minutes for a host that drops its packets. */
export function forward(jump: Client, host: string, port: number): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    const late = new Error("Timed out while waiting for handshake");
    const timer = setTimeout(reject, handshakeMilliseconds, late).unref();
    jump.forwardOut("127.0.0.1", 0, host, port, (error, channel) => {
      clearTimeout(timer);
      if (error) reject(error);
      else resolve(channel);
    });
  });
}

function algorithmsFor(hostKey: string): ServerHostKeyAlgorithm[] {
  const [type] = hostKey.split(" ");
  return type === "ssh-rsa"
    ? ["rsa-sha2-512", "rsa-sha2-256", type]
    : [type as ServerHostKeyAlgorithm];
}
