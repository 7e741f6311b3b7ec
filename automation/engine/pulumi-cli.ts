// Finding Pulumi's CLI, and starting it.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import type { PulumiCommand } from "@pulumi/pulumi/automation";
import { K3spanError, messageOf } from "../../core/errors";
import type { Context } from "../context";
import { EngineExit } from "./failures";
import type { SupervisorOrders } from "./supervisor";
import { lockNoteOf } from "./locks";
import { withRunWrapped } from "./sdk-internals";

/** The SDK's own version. The program needs recent features of the engine, and has met no older one. */
const oldestSupported = "3.248.0";

/** Loaded late, so that other work can be started first. import() would parse it a second time. */
export function loadSdk(): typeof import("@pulumi/pulumi/automation") {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  return require("@pulumi/pulumi/automation") as ReturnType<typeof loadSdk>;
}

/** Pulumi's CLI from PATH or, when there is none that will do, the SDK's own version of it. */
export async function pulumiCli({ report }: Context): Promise<PulumiCommand> {
  const { PulumiCommand } = loadSdk();
  const onPath = await PulumiCommand.get().catch(() => undefined);
  if (onPath?.version && onPath.version.compare(oldestSupported) >= 0) return onPath;
  report({
    step: `No pulumi ${oldestSupported} or later on PATH; using one under ~/.pulumi/versions`,
    state: "warning",
  });
  try {
    return await PulumiCommand.install();
  } catch (error) {
    throw new K3spanError(
      "engine",
      `Could not install Pulumi's CLI: ${messageOf(error)}\nInstall it yourself (https://www.pulumi.com/docs/install/), then try again.`,
    );
  }
}

type Env = Readonly<Record<string, string>>;

const engineCommands = new Set(["up", "preview", "destroy", "refresh"]);

/** The same CLI, with its updates run under the supervisor, which the context's signal tells to stop. */
export function supervisedCli(cli: PulumiCommand, context: Context): PulumiCommand {
  const { signal } = context;
  return withRunWrapped(cli, (run) => async (args, cwd, env) => {
    if (!engineCommands.has(args[0] ?? "")) return run(args, cwd, env);
    signal?.throwIfAborted();
    const stack = args[args.indexOf("--stack") + 1] ?? "";
    const isPreview = args[0] === "preview" || args.includes("--preview-only");
    const orders = { isUpdate: true, ...(isPreview ? {} : ordersFor(context, stack)) };
    const supervisor = startSupervisor(cli, orders, args, { cwd, env });
    const stop = (): void => void supervisor.stdin.destroy();
    signal?.addEventListener("abort", stop);
    return outputOf(supervisor).finally(() => signal?.removeEventListener("abort", stop));
  });
}

/** What the supervisor does for a command that writes this stack's state. */
export function ordersFor(context: Context, stack: string): SupervisorOrders {
  const { folder: root } = context.backend;
  return { lockNote: lockNoteOf(context, stack).file, ...(root && { guarded: { root, stack } }) };
}

function startSupervisor(
  cli: Pick<PulumiCommand, "command">,
  orders: SupervisorOrders,
  args: readonly string[],
  { cwd, env }: { cwd: string; env: Env },
): ChildProcessWithoutNullStreams {
  const supervisor = [path.join(__dirname, "supervisor.js"), JSON.stringify(orders)];
  const words = [...supervisor, cli.command, ...args, "--non-interactive"];
  return spawn(process.execPath, words, { cwd, env: envFor(cli, env), detached: true });
}

interface CliOptions {
  readonly cwd: string;
  readonly env: Env;
  readonly input?: string | undefined;
  /** For a command that takes the lock, and so must not end with its caller. */
  readonly orders?: SupervisorOrders | undefined;
}

/** For what the SDK has no call, or would put a secret into argv. */
export async function runCli(
  cli: Pick<PulumiCommand, "command">,
  args: readonly string[],
  { cwd, env, input, orders }: CliOptions,
): Promise<string> {
  const child = orders
    ? startSupervisor(cli, orders, args, { cwd, env })
    : spawn(cli.command, [...args, "--non-interactive"], { cwd, env: envFor(cli, env) });
  // Its exit code says why it did not read.
  child.stdin.on("error", () => undefined).end(input);
  return (await outputOf(child)).stdout;
}

function envFor({ command }: Pick<PulumiCommand, "command">, added: Env): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = { ...process.env, ...added, PULUMI_AUTOMATION_API: "true" };
  env.PULUMI_SKIP_UPDATE_CHECK ??= "true";
  // The language host must be the one that came with the CLI.
  if (path.isAbsolute(command)) env.PATH = [path.dirname(command), env.PATH].join(path.delimiter);
  return env;
}

async function outputOf(
  child: ChildProcessWithoutNullStreams,
): Promise<{ stdout: string; stderr: string }> {
  const [stdout, stderr] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  if (child.exitCode === 0) return { stdout, stderr };
  throw new EngineExit(stderr.trim() || "it was killed. Run the same command again.");
}
