// Direct SSH to the nodes of a stack's state, with the login and the pinned key that Pulumi uses.
import { once } from "node:events";
import type { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { split } from "shlex";
import { Client, type ClientChannel, type ServerHostKeyAlgorithm } from "ssh2";
import { K3spanError, messageOf } from "../../core/errors";
import {
  type ScriptData,
  type ScriptName,
  scriptCommand,
  scriptInput,
} from "../../core/k3s/host-script";
import { suggestion } from "../../core/spec/parse";
import type { Context } from "../context";
import { explainFailure } from "./failures";
import { revealed, type StackState, type StoredResource } from "./state";

export interface Connection {
  readonly host: string;
  readonly port?: number | undefined;
  readonly user?: string | undefined;
  readonly password?: string | undefined;
  readonly privateKey?: string | undefined;
  readonly privateKeyPassword?: string | undefined;
  /** The pinned key, as `type base64`. */
  readonly hostKey: string;
}

interface CommandInputs {
  readonly connection: Connection;
  readonly stdin: string;
  readonly delete?: string;
}

type Caller = Pick<Context, "env" | "signal">;

export interface RunOptions {
  /** Over the data that the node's `host` and `service` scripts last had. */
  readonly data?: ScriptData | undefined;
  /** Takes stdout as it comes, in the place of the result. */
  readonly output?: Writable | undefined;
  /** Seconds; 0 is no limit. @default 900 */
  readonly timeLimit?: number | undefined;
}

export function commandInputs({ inputs }: StoredResource): CommandInputs {
  return revealed(inputs) as unknown as CommandInputs;
}

export class NodeShell {
  /** @param data what every script gets */
  constructor(
    private readonly caller: Caller,
    readonly node: string,
    readonly connection: Connection,
    readonly data: Readonly<Record<string, string>> = {},
  ) {}

  static of(caller: Caller, state: StackState, node: string): NodeShell {
    const [host, ...later] = ["host", "service"].flatMap((part) => state.partOf(node, part) ?? []);
    if (host) return NodeShell.ofCommands(caller, node, host, ...later);
    const problem = state.nodes.includes(node)
      ? `Node ${node} failed before k3s was installed, so no login is stored. Add it again.`
      : `The cluster has no node ${node}. ${suggestion(node, state.nodes)}`;
    throw new K3spanError("not-found", problem.trim());
  }

  /** With the first Command's login, and the data of all. */
  static ofCommands(
    caller: Caller,
    node: string,
    ...commands: [StoredResource, ...StoredResource[]]
  ): NodeShell {
    const assignments = commands
      .map(commandInputs)
      // The last line of a script's input is the script.
      .flatMap(({ stdin }) => split(stdin.slice(0, stdin.lastIndexOf("\n"))))
      .map((word) => word.split(/=(.*)/s, 2) as [string, string]);
    const { connection } = commandInputs(commands[0]);
    return new NodeShell(caller, node, connection, Object.fromEntries(assignments));
  }

  /** Runs a script of core/k3s/scripts as root, and gives its stdout. */
  run(script: ScriptName, action: string, options: RunOptions = {}): Promise<string> {
    const input = scriptInput(script, { ...this.data, ...options.data });
    return this.exec(scriptCommand(action), input, options);
  }

  /** Runs a command as the login user. Rejects with `unreachable` if SSH fails. */
  exec(command: string, input: string, options: RunOptions = {}): Promise<string> {
    const { output, timeLimit = 900 } = options;
    return this.connected(timeLimit, async (client) => {
      const channel = await promisify<string, ClientChannel>(client.exec.bind(client))(command);
      channel.end(input);
      if (output) channel.pipe(output, { end: false });
      const chunks: Buffer[] = [];
      if (!output) channel.on("data", (chunk: Buffer) => chunks.push(chunk));
      const [stderr, code] = await Promise.all([text(channel.stderr), exitCode(channel)]);
      if (code === 0) return Buffer.concat(chunks).toString();
      const reason = stderr.trim() || `a script ended with status ${code}`;
      throw new K3spanError("update-failed", explainFailure(`node ${this.node}`, reason));
    });
  }

  /** Lends `use` a client that has logged in, for `timeLimit` seconds unless that is 0. */
  async connected<T>(timeLimit: number, use: (client: Client) => Promise<T>): Promise<T> {
    const { signal, env } = this.caller;
    const { host, port, user, password, privateKey, privateKeyPassword, hostKey } = this.connection;
    const [keyType = "", key] = hostKey.split(" ");
    const client = new Client();
    const failed = new Promise<never>((_, reject) => {
      client.on("error", reject).on("close", () => reject(new Error("EOF")));
    });
    const stop = (): void => void client.emit("error", new Error(`no answer in ${timeLimit}s`));
    const timer = timeLimit > 0 ? setTimeout(stop, timeLimit * 1000) : undefined;
    signal?.addEventListener("abort", stop);
    try {
      const session = async (): Promise<T> => {
        signal?.throwIfAborted();
        client.connect({
          ...{ host, port, username: user ?? "root", password, privateKey },
          passphrase: privateKeyPassword,
          agent: privateKey || password ? undefined : { ...process.env, ...env }.SSH_AUTH_SOCK,
          algorithms: { serverHostKey: hostKeyAlgorithms(keyType) },
          hostVerifier: (presented: Buffer) => presented.toString("base64") === key,
          readyTimeout: 15_000,
          keepaliveInterval: 15_000,
        });
        await once(client, "ready");
        return use(client);
      };
      return await Promise.race([failed, session()]);
    } catch (error) {
      if (error instanceof K3spanError) throw error;
      throw new K3spanError("unreachable", explainFailure(`node ${this.node}`, messageOf(error)));
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      client.destroy();
    }
  }
}

/** Resolves once the channel's output has been read. A command that a signal ended gives 255. */
export async function exitCode(channel: ClientChannel): Promise<number> {
  const [code] = (await once(channel, "close")) as [number | null | undefined];
  if (code === undefined) throw new Error("EOF");
  return code ?? 255;
}

function hostKeyAlgorithms(keyType: string): ServerHostKeyAlgorithm[] {
  return keyType === "ssh-rsa"
    ? ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"]
    : [keyType as ServerHostKeyAlgorithm];
}
