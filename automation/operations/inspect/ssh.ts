import type { Readable, Writable } from "node:stream";
import { ReadStream, WriteStream } from "node:tty";
import { promisify } from "node:util";
import type { ClientChannel, ExecOptions, PseudoTtyOptions } from "ssh2";
import type { Context } from "../../context";
import { exitCode } from "../../../core/host/runner";
import { NodeShell } from "../../engine/node-shell";
import { asNodeName } from "../../names";
import { withWorkspace } from "../../engine/workspace";
import { type ClusterOptions, existingCluster } from "../cluster/clusters";

export interface NodeOptions extends ClusterOptions {
  readonly node: string;
}

export interface SshOptions extends NodeOptions {
  /** For the login user's shell. @default that shell itself, on a terminal if the streams are one */
  readonly command?: string | undefined;
  /** @default nothing */
  readonly stdin?: Readable | undefined;
  readonly stdout: Writable;
  readonly stderr: Writable;
}

export interface SshResult {
  /** The command's own. */
  readonly exitCode: number;
}

export function shellOf(context: Context, { cluster, node }: NodeOptions): Promise<NodeShell> {
  return withWorkspace(context, async (workspace) =>
    NodeShell.of(context, await existingCluster(workspace, cluster), asNodeName(node)),
  );
}

export async function ssh(context: Context, options: SshOptions): Promise<SshResult> {
  const { command, stdin, stdout, stderr } = options;
  const terminal =
    command === undefined && stdin instanceof ReadStream && stdout instanceof WriteStream
      ? { input: stdin, output: stdout }
      : undefined;
  const window = terminal && { ...sizeOf(terminal.output), term: process.env.TERM };

  return (await shellOf(context, options)).connected(0, async (client) => {
    const channel = await (command === undefined
      ? promisify<PseudoTtyOptions | false, ClientChannel>(client.shell.bind(client))(
          window ?? false,
        )
      : promisify<string, ExecOptions, ClientChannel>(client.exec.bind(client))(command, {}));
    const resize = (): void => {
      if (terminal) channel.setWindow(terminal.output.rows, terminal.output.columns, 0, 0);
    };
    terminal?.input.setRawMode(true);
    terminal?.output.on("resize", resize);
    channel.pipe(stdout, { end: false });
    channel.stderr.pipe(stderr, { end: false });
    if (stdin) stdin.pipe(channel);
    else channel.end();
    try {
      return { exitCode: await exitCode(channel) };
    } finally {
      stdin?.unpipe(channel).pause();
      terminal?.input.setRawMode(false);
      terminal?.output.off("resize", resize);
    }
  });
}

function sizeOf({ rows, columns }: WriteStream): PseudoTtyOptions {
  return { rows, cols: columns };
}
