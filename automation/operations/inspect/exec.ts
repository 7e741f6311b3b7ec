import type { Readable } from "node:stream";
import { promisify } from "node:util";
import pLimit from "p-limit";
import type { ClientChannel } from "ssh2";
import { K3spanError, messageOf } from "../../../core/errors";
import { exitCode } from "../../../core/host/runner";
import { parse, suggestion } from "../../../core/spec/parse";
import type { NodeInfo } from "../../../core/state/outputs";
import { oneOf, wholeNumber } from "../../../core/values/schemas";
import type { Context } from "../../context";
import { NodeShell } from "../../engine/node-shell";
import { withWorkspace } from "../../engine/workspace";
import { asNodeName } from "../../names";
import { type ClusterOptions, type DryRunOptions, existingCluster } from "../cluster/clusters";

/** One of these, or none for every node. */
export interface NodeChoice {
  readonly nodes?: readonly string[] | undefined;
  /** `server` is the master and the `ha` nodes. */
  readonly role?: "master" | "ha" | "server" | "worker" | undefined;
  readonly group?: string | undefined;
}

export interface ExecOptions extends ClusterOptions, NodeChoice, DryRunOptions {
  /** For the login user's shell. It gets no input. */
  readonly command: string;
  /** Seconds for each node; 0 is no limit. @default 600 */
  readonly timeout?: number | string | undefined;
  /** Hears of each node as it ends. */
  readonly onResult?: ((result: NodeRun) => void) | undefined;
}

export interface NodeRun {
  readonly node: string;
  /** Null if the node did not answer, or the command did not end in time. */
  readonly exitCode: number | null;
  readonly stdout: string;
  readonly stderr: string;
  /** Whether a stream had more than the 4 MiB that are kept of it. */
  readonly truncated: boolean;
  /** Why there is no exit code. */
  readonly error?: string | undefined;
}

export interface ExecResult {
  readonly nodes: string[];
  /** In the order of `nodes`. Empty after a dry run. */
  readonly results: NodeRun[];
  /** Whether every node gave 0. */
  readonly succeeded: boolean;
  readonly dryRun: boolean;
}

const keptBytes = 4 * 2 ** 20;
const roleSchema = oneOf(["master", "ha", "server", "worker"]);
const byNumber = new Intl.Collator("en", { numeric: true });

export async function exec(context: Context, options: ExecOptions): Promise<ExecResult> {
  const { cluster, command, onResult, dryRun = false } = options;
  if (typeof command !== "string" || command.trim() === "")
    throw new K3spanError("invalid-input", "Give the command to run.");
  const timeout = parse(wholeNumber(0, 1_000_000), options.timeout ?? 600, "The timeout");
  const state = await withWorkspace(context, (workspace) => existingCluster(workspace, cluster));
  const nodes = chooseNodes(state.outputs.nodes ?? {}, options);
  // A wrong name is found before the command runs anywhere.
  const shells = nodes.map((node) => NodeShell.of(context, state, node));
  if (dryRun) return { nodes, results: [], succeeded: true, dryRun };

  const limit = pLimit(context.parallel ?? 32);
  const run = async (shell: NodeShell): Promise<NodeRun> => {
    refuseAborted(context);
    const result = await runOn(shell, command, timeout);
    refuseAborted(context);
    onResult?.(result);
    return result;
  };
  const results = await Promise.all(shells.map((shell) => limit(run, shell)));
  return { nodes, results, succeeded: results.every((it) => it.exitCode === 0), dryRun };
}

export function chooseNodes(
  all: Readonly<Record<string, Pick<NodeInfo, "role" | "group">>>,
  { nodes, role, group }: NodeChoice,
): string[] {
  if ([nodes, role, group].filter((it) => it !== undefined).length > 1)
    throw new K3spanError("invalid-input", "Give node names, a role or a group, and only one.");
  if (nodes?.length === 0)
    throw new K3spanError("invalid-input", "The list of nodes is empty. For all, leave it out.");
  if (nodes) return [...new Set(nodes.map(asNodeName))];
  if (role !== undefined) parse(roleSchema, role, "The role");
  const roles = role === "server" ? ["master", "ha"] : [role];
  const chosen = Object.entries(all)
    .filter(([, it]) => role === undefined || roles.includes(it.role))
    .filter(([, it]) => group === undefined || it.group === group)
    .map(([name]) => name);
  if (chosen.length > 0) return chosen.sort(byNumber.compare);
  if (group === undefined)
    throw new K3spanError("not-found", `The cluster has no ${role ? `${role} ` : ""}node.`);
  const groups = [...new Set(Object.values(all).flatMap((it) => it.group ?? []))];
  const hint = suggestion(group, groups) || `It has ${groups.join(", ") || "none"}.`;
  throw new K3spanError("not-found", `The cluster has no group ${group}. ${hint}`);
}

/** Other calls resume when they are repeated, and this one would not. */
function refuseAborted({ signal }: Context): void {
  if (!signal?.aborted) return;
  throw new K3spanError("aborted", "Stopped. Where the command had begun, it may still run.");
}

async function runOn(shell: NodeShell, command: string, timeout: number): Promise<NodeRun> {
  const [stdout, stderr] = [new Capture(), new Capture()];
  const ending = await shell
    .connected(timeout, async (client) => {
      const channel = await promisify<string, ClientChannel>(client.exec.bind(client))(command);
      stdout.listen(channel);
      stderr.listen(channel.stderr);
      channel.end();
      return { exitCode: await exitCode(channel) };
    })
    .catch((error: unknown) => ({ exitCode: null, error: messageOf(error) }));
  const truncated = stdout.isTruncated || stderr.isTruncated;
  return { node: shell.node, ...ending, stdout: stdout.text, stderr: stderr.text, truncated };
}

/** The start of a stream, also of one that never ends. */
class Capture {
  private readonly chunks: Buffer[] = [];
  private bytes = 0;

  listen(stream: Readable): void {
    stream.on("data", (chunk: Buffer) => {
      if (this.bytes < keptBytes) this.chunks.push(chunk.subarray(0, keptBytes - this.bytes));
      this.bytes += chunk.length;
    });
  }

  get text(): string {
    return Buffer.concat(this.chunks).toString();
  }

  get isTruncated(): boolean {
    return this.bytes > keptBytes;
  }
}
