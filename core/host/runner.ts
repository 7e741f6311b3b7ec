import { once } from "node:events";
import { createReadStream } from "node:fs";
import { Readable, type Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import type { Client, ClientChannel } from "ssh2";
import { K3spanError, messageOf } from "../errors";
import {
  type ScriptData,
  type ScriptName,
  scriptCommand,
  scriptInput,
  scriptResult,
} from "./script";
import { explainFailure, isRefusal } from "../ssh/advice";
import {
  type Endpoint,
  everyWayOf,
  type Login,
  presentedKey,
  type SessionOptions,
  withLogin,
} from "../ssh/connect";
import { retryFor } from "../retries";

export interface RunOptions {
  /** Over the shell's own data. */
  readonly data?: ScriptData | undefined;
  /** Takes stdout as it comes, in the place of the result. */
  readonly output?: Writable | undefined;
  /** Seconds; 0 is no limit. @default 900 */
  readonly timeLimit?: number | undefined;
}

/** Runs k3span's scripts on one node's host, under its pinned key. */
export class RemoteShell {
  /** @param data what every script gets */
  constructor(
    readonly session: SessionOptions,
    readonly node: string,
    readonly connection: Login,
    readonly data: ScriptData = {},
  ) {}

  /** Runs a script of core/host/scripts as root, and gives its stdout. */
  run(script: ScriptName, action: string, options: RunOptions = {}): Promise<string> {
    return this.exec(
      scriptCommand(action),
      scriptInput(script, { ...this.data, ...options.data }),
      options,
    );
  }

  /** Resolves once a machine that is booting lets the login in. */
  awaitLogin(seconds: number): Promise<void> {
    return retryFor({ seconds, pauseMs: 3000 }, () => this.connected(30, () => Promise.resolve()));
  }

  /** Why nothing answers at the host's SSH port, if nothing does. It sends no credential there. */
  async silence(): Promise<string | undefined> {
    const reasons = await Promise.all(everyWayOf(this.connection).map(silenceAt));
    return reasons.includes(undefined) ? undefined : reasons[0];
  }

  /** Copies a file, or a stream, to the login's home, where only that user can read it, and gives its path there. */
  async upload(source: string | Readable): Promise<string> {
    const command = `sh -c 'umask 077; cat >.k3span-upload && echo "k3span-result path=$PWD/.k3span-upload"'`;
    const content = typeof source === "string" ? createReadStream(source) : source;
    return scriptResult(await this.exec(command, content, { timeLimit: 3600 }), "path") ?? "";
  }

  /** Runs a command as the login user. Rejects with `unreachable` if SSH fails. */
  exec(
    command: string,
    input: string | Readable,
    { output, timeLimit = 900 }: RunOptions = {},
  ): Promise<string> {
    return this.connected(timeLimit, async (client) => {
      const channel = await promisify<string, ClientChannel>(client.exec.bind(client))(command);
      (typeof input === "string" ? Readable.from(input) : input).pipe(channel);
      const chunks: Buffer[] = [];
      if (output) channel.pipe(output, { end: false });
      else channel.on("data", (chunk: Buffer) => chunks.push(chunk));
      const [stderr, code] = await Promise.all([text(channel.stderr), exitCode(channel)]);
      if (code === 0) return Buffer.concat(chunks).toString();
      const reason = stderr.trim() || `a script ended with status ${code}`;
      throw new K3spanError("update-failed", explainFailure(`node ${this.node}`, reason));
    });
  }

  /** Lends `use` a client that has logged in, for `timeLimit` seconds unless that is 0. */
  async connected<T>(timeLimit: number, use: (client: Client) => Promise<T>): Promise<T> {
    const limit = timeLimit > 0 ? AbortSignal.timeout(timeLimit * 1000) : undefined;
    const signal = AbortSignal.any([limit ?? [], this.session.signal ?? []].flat());
    try {
      return await withLogin(this.connection, { env: this.session.env, signal }, use);
    } catch (error) {
      if (error instanceof K3spanError) throw error;
      const reason = limit?.aborted ? `no answer in ${timeLimit}s` : messageOf(error);
      throw new K3spanError("unreachable", explainFailure(`node ${this.node}`, reason));
    }
  }
}

async function silenceAt(endpoint: Endpoint): Promise<string | undefined> {
  const isSilent = (error: unknown): boolean => !isRefusal(messageOf(error));
  try {
    // An sshd that is busy or restarting drops a connection now and then.
    await retryFor({ seconds: 1.5, pauseMs: 1000, isPassing: isSilent }, () =>
      presentedKey(endpoint),
    );
    return undefined;
  } catch (error) {
    return isSilent(error) ? messageOf(error) : undefined;
  }
}

/** Resolves once the channel's output has been read. A command that a signal ended gives 255. */
export async function exitCode(channel: ClientChannel): Promise<number> {
  const [code] = (await once(channel, "close")) as [number | null | undefined];
  if (code === undefined) throw new Error("EOF");
  return code ?? 255;
}
