// Pulumi's CLI, in one folder and on one backend.
import path from "node:path";
import type * as automation from "@pulumi/pulumi/automation";
import { messageOf } from "../../core/errors";
import { readFailureCode, type Request, RequestFile } from "../../core/state/request";
import type { Context } from "../context";
import { keptEntries, pruneStacks, withoutBackups } from "./history";
import type { NodeLog } from "./node-log";
import { supervisedCli, loadSdk, ordersFor, pulumiCli, runCli } from "./pulumi-cli";
import { skipStackSelection, skipUpdateSummary } from "./sdk-internals";
import { UpdateFailure, UpdateLog } from "./update-log";
import { updateMessage } from "./update-message";

export type EngineOperation = (
  stack: automation.Stack,
  options: automation.DestroyOptions,
) => Promise<unknown>;

export interface RunOptions {
  readonly parallel: number;
  readonly skipCheckpoints?: boolean | undefined;
  /** Leaves the garbage collectors at their own pace, for an update whose program needs the memory. */
  readonly sparesMemory?: boolean | undefined;
  readonly nodeLog?: NodeLog | undefined;
}

/** Go and V8 then collect less often: a seventh less time on a large state, for more memory. */
const lazyCollector = {
  GOGC: process.env.GOGC ?? "400",
  NODE_OPTIONS: `--max-semi-space-size=64 ${process.env.NODE_OPTIONS ?? ""}`.trim(),
};

/** Without a stack file, Pulumi would take the backend's default secrets provider, and not the stack's. */
const secretsFromState = { PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER: "true" };

/** Remembers what was last asked, for the update's message. */
class NotedRequest extends RequestFile {
  last: Request | undefined;

  override write(request: Request): void {
    super.write(request);
    this.last = request;
  }
}

export class Runner {
  /** What the program is asked to do. */
  readonly request: NotedRequest;
  private sdkWorkspace: Promise<automation.LocalWorkspace> | undefined;

  constructor(
    private readonly context: Context,
    private readonly workDir: string,
  ) {
    this.request = new NotedRequest(path.join(workDir, "request"));
  }

  /** Pulumi Cloud is sent only what each step changed, so there is nothing to gain. */
  get maySkipCheckpoints(): boolean {
    const { PULUMI_BACKEND_URL: url = "https:", PULUMI_SKIP_CHECKPOINTS: wish } = {
      ...process.env,
      ...this.env,
    };
    return wish !== "false" && !/^https?:/.test(url);
  }

  async cli(args: readonly string[], input?: string): Promise<string> {
    const { pulumiCommand } = await this.local();
    return runCli(pulumiCommand, this.inOrg(args), { cwd: this.workDir, env: this.env, input });
  }

  /** For a short command that takes the stack's lock. */
  async write(stack: string, args: readonly string[], input?: string): Promise<string> {
    const { pulumiCommand } = await this.local();
    const orders = ordersFor(this.context, stack);
    return runCli(pulumiCommand, this.inOrg(args), {
      cwd: this.workDir,
      env: this.env,
      input,
      orders,
    });
  }

  /** Starts the CLI on PATH at once, and meanwhile loads the SDK and finds out if that one will do. */
  async read(args: readonly string[]): Promise<string> {
    const env = { ...lazyCollector, ...this.env };
    const early = runCli({ command: "pulumi" }, this.inOrg(args), { cwd: this.workDir, env });
    const [{ pulumiCommand }] = await Promise.all([this.local(), early.catch(() => "")]);
    return pulumiCommand.command === "pulumi" ? early : this.cli(args);
  }

  async run(
    name: string,
    dryRun: boolean,
    operation: EngineOperation,
    { parallel, skipCheckpoints = false, sparesMemory = false, nodeLog }: RunOptions,
  ): Promise<UpdateLog> {
    const local = await this.local();
    local.envVars = {
      ...(sparesMemory ? {} : lazyCollector),
      ...this.env,
      PULUMI_SKIP_CHECKPOINTS: String(skipCheckpoints && this.maySkipCheckpoints),
    };
    const log = new UpdateLog(this.context.report, dryRun, nodeLog);
    const stack = await loadSdk().Stack.select(this.qualified(name), local);
    skipUpdateSummary(stack);
    const { call } = this.context;
    const note = call && { message: updateMessage(call, this.request.last) };
    try {
      await operation(stack, { ...note, parallel, onEvent: log.onEvent, color: "never" });
      log.close("done");
      return log;
    } catch (error) {
      log.close("failed");
      const failures = [...new Set(log.failures)].join("\n");
      const code = readFailureCode(this.request.file) ?? "update-failed";
      throw failures ? new UpdateFailure(code, failures, log.undeleted, log.uncreated) : error;
    } finally {
      if (!dryRun && this.context.backend.isOwn) await this.prune(name);
    }
  }

  private inOrg(args: readonly string[]): string[] {
    return args.map((arg, index) => (args[index - 1] === "--stack" ? this.qualified(arg) : arg));
  }

  private qualified(stack: string): string {
    const { backend, project } = this.context;
    return backend.org ? `${backend.org}/${project.userProject ?? "k3span"}/${stack}` : stack;
  }

  private get env(): Record<string, string> {
    const { env, backend } = this.context;
    return {
      ...withoutBackups,
      ...secretsFromState,
      ...env,
      ...backend.env,
      ...backend.secretEnv,
      ...this.request.env,
    };
  }

  private local(): Promise<automation.LocalWorkspace> {
    return (this.sdkWorkspace ??= pulumiCli(this.context).then(async (cli) => {
      const pulumiCommand = supervisedCli(cli, this.context);
      const local = await loadSdk().LocalWorkspace.create({ workDir: this.workDir, pulumiCommand });
      skipStackSelection(local);
      return local;
    }));
  }

  private async prune(name: string): Promise<void> {
    await pruneStacks(this.env, [name], { entries: keptEntries }).catch((error: unknown) => {
      const step = `Old updates could not be deleted from the state's history: ${messageOf(error)}`;
      this.context.report({ step, state: "warning" });
    });
  }
}
