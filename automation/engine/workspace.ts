import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import * as automation from "@pulumi/pulumi/automation";
import type { ClusterOutputs } from "../../core/stack/outputs";
import { readFailureCode, type Request, RequestFile } from "../../core/stack/request";
import type { Context } from "../context";
import { localBackend } from "./backend";
import { EngineExit, engineError } from "./failures";
import { type LockHolder, lockHolders, whenUnlocked } from "./locks";
import { ensureProject, stackFile, writeProject } from "./project";
import { keptCli, pulumiCli, runCli } from "./pulumi-cli";
import { type Deployment, StackState } from "./state";
import { UpdateFailure, UpdateLog } from "./update-log";

/** Steps mostly wait for hosts, so the engine's default of four for each core is too few. */
const parallel = 32;

export interface UpdateOptions {
  readonly dryRun?: boolean | undefined;
  readonly target?: string[] | undefined;
  readonly exclude?: string[] | undefined;
  readonly replace?: string[] | undefined;
  /** How many steps may run at once. */
  readonly parallel?: number;
  /**
   * Writes the state once, at the end, so a killed update forgets all that it did. Only for steps
   * that running again finds done: never where a machine could be made.
   */
  readonly skipCheckpoints?: boolean;
}

export interface Updated {
  readonly log: UpdateLog;
  /** Without the secret ones. Empty after a dry run. */
  readonly outputs: Partial<ClusterOutputs>;
}

/**
 * Runs `work` against a throwaway copy of the project. Pulumi writes to stack files even in a
 * preview; this way it touches none of the user's, and callers side by side share nothing.
 */
export async function withWorkspace<T>(
  context: Context,
  work: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const pulumiCommand = keptCli(await pulumiCli(context), context.signal);
  const workDir = mkdtempSync(path.join(tmpdir(), "k3span-"));
  try {
    writeProject(workDir, context.project.settings ?? {});
    const request = new RequestFile(path.join(workDir, "request"));
    const { env, secretEnv } = context.backend;
    const envVars = { ...context.env, ...env, ...secretEnv, ...request.env };
    const local = await automation.LocalWorkspace.create({ workDir, envVars, pulumiCommand });
    // Every command names its stack, so selecting it would only cost a process.
    local.selectStack = (): Promise<void> => Promise.resolve();
    return await work(new Workspace(context, local, request));
  } catch (error) {
    const isPulumis = error instanceof automation.CommandError || error instanceof EngineExit;
    throw isPulumis ? engineError(error, Object.values(context.backend.secretEnv)) : error;
  } finally {
    rmSync(workDir, { recursive: true, force: true });
  }
}

/** The stacks of one backend. */
export class Workspace {
  constructor(
    private context: Context,
    private readonly local: automation.LocalWorkspace,
    private readonly request: RequestFile,
  ) {}

  async stacks(): Promise<automation.StackSummary[]> {
    return this.context.backend.exists() ? this.local.listStacks() : [];
  }

  async stackNames(): Promise<string[]> {
    return (await this.stacks()).map(({ name }) => name);
  }

  /** Undefined when there is no such stack. */
  async state(name: string): Promise<StackState | undefined> {
    if (!this.context.backend.exists()) return undefined;
    try {
      const deployment = (await this.local.exportStack(name)).deployment as Deployment | null;
      return new StackState(deployment ?? {});
    } catch (error) {
      if (error instanceof automation.StackNotFoundError) return undefined;
      throw error;
    }
  }

  /** Does nothing if the stack exists, but needs its lock even then. */
  async create(name: string): Promise<void> {
    this.context.backend.create();
    this.copyStackFile(name);
    await this.cli(["stack", "init", "--no-select", name]).catch((error: Error) => {
      if (!/stack.*already exists/.test(error.message)) throw error;
    });
  }

  /** Moves to an empty backend that goes with this workspace: a preview needs a stack to run in. */
  useThrowawayBackend(): void {
    const { backend, env } = this.context;
    const secrets = { ...env, ...(backend.exists() ? backend.env : {}) };
    const throwaway = localBackend(this.local.workDir, { ...process.env, ...secrets });
    this.context = { ...this.context, backend: throwaway };
    Object.assign(this.local.envVars, throwaway.env);
  }

  /** Without `force`, only a stack that holds nothing. */
  async remove(name: string, options: { force?: boolean } = {}): Promise<void> {
    await this.whenFree(name, () => this.local.removeStack(name, options)).catch((error) => {
      if (!(error instanceof automation.StackNotFoundError)) throw error;
    });
  }

  async update(
    name: string,
    request: Request,
    { dryRun = false, skipCheckpoints = false, ...scope }: UpdateOptions = {},
  ): Promise<Updated> {
    if (!dryRun) ensureProject(this.context.project);
    this.request.write(request);
    if (skipCheckpoints) this.local.envVars.PULUMI_SKIP_CHECKPOINTS = "true";
    try {
      const log = await this.run(name, dryRun, (stack, options) =>
        dryRun ? stack.preview({ ...options, ...scope }) : stack.up({ ...options, ...scope }),
      );
      return { log, outputs: dryRun ? {} : log.outputs };
    } finally {
      delete this.local.envVars.PULUMI_SKIP_CHECKPOINTS;
    }
  }

  destroy(name: string): Promise<UpdateLog> {
    return this.run(name, false, (stack, options) => stack.destroy(options));
  }

  /** Asks the providers about these resources, and changes no state. */
  inspect(name: string, target: string[]): Promise<UpdateLog> {
    return this.run(name, true, (stack, options) => stack.previewRefresh({ ...options, target }));
  }

  /** Takes what the providers say of these resources into the state. */
  async refresh(name: string, target: string[]): Promise<void> {
    await this.run(name, true, (stack, options) => stack.refresh({ ...options, target }));
  }

  /** Drops a resource from the state, and leaves what it stands for. */
  async forget(name: string, urn: string): Promise<void> {
    await this.cli(["state", "delete", urn, "--yes", "--stack", name]);
  }

  /** Drops Pulumi's notes of creations that were cut short. It takes a refresh of something. */
  async forgetPending(name: string, urn: string): Promise<void> {
    await this.run(name, true, (stack, options) =>
      stack.refresh({ ...options, clearPendingCreates: true, target: [urn] }),
    );
  }

  /** Repeats `attempt` for as long as another caller holds the stack, up to the time limit. */
  whenFree<T>(name: string, attempt: () => Promise<T>): Promise<T> {
    return whenUnlocked(this.context, name, { attempt, unlock: () => this.unlock(name) });
  }

  /** Who holds the lock of a stack that exists; undefined when it is free. */
  async lockHolders(name: string): Promise<LockHolder[] | undefined> {
    if ((await this.stacks()).some((it) => it.name === name && it.updateInProgress)) return [];
    // A self-managed backend tells only those who try for the lock.
    try {
      await this.create(name);
      return undefined;
    } catch (error) {
      const holders = lockHolders(error);
      if (!holders) throw error;
      return holders;
    }
  }

  async unlock(name: string): Promise<void> {
    await this.cli(["cancel", "--yes", "--stack", name]);
  }

  /** The stack's file, with `secrets` encrypted under the config keys `secret:0` and so on. */
  async fileWithSecrets(name: string, secrets: readonly string[]): Promise<string> {
    const copy = this.copyStackFile(name);
    for (const [index, secret] of secrets.entries()) {
      // Pulumi drops one final line break.
      await this.cli(
        ["config", "set", "--secret", `secret:${index}`, "--stack", name],
        `${secret}\n`,
      );
    }
    return existsSync(copy) ? readFileSync(copy, "utf8") : "";
  }

  private cli(args: readonly string[], input?: string): Promise<string> {
    const { pulumiCommand, workDir, envVars } = this.local;
    return runCli(pulumiCommand, args, { cwd: workDir, env: envVars, input });
  }

  private async run(
    name: string,
    dryRun: boolean,
    operation: (stack: automation.Stack, options: automation.DestroyOptions) => Promise<unknown>,
  ): Promise<UpdateLog> {
    this.copyStackFile(name);
    const log = new UpdateLog(this.context.report, dryRun);
    const stack = await automation.Stack.select(name, this.local);
    // These start three more processes after each update, for what its events have told already.
    stack.outputs = (): Promise<automation.OutputMap> => Promise.resolve({});
    stack.info = (): Promise<undefined> => Promise.resolve(undefined);
    try {
      await operation(stack, { parallel, onEvent: log.onEvent, color: "never" });
      return log;
    } catch (error) {
      const failures = [...new Set(log.failures)].join("\n");
      const code = readFailureCode(this.request.file) ?? "update-failed";
      throw failures ? new UpdateFailure(code, failures, log.undeleted) : error;
    }
  }

  private copyStackFile(name: string): string {
    const original = stackFile(this.context.project, name);
    const copy = path.join(this.local.workDir, path.basename(original));
    if (existsSync(original)) copyFileSync(original, copy);
    return copy;
  }
}
