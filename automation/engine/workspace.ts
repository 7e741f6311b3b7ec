import { copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as automation from "@pulumi/pulumi/automation";
import { K3spanError } from "../../core/errors";
import { mapValues } from "../../core/records";
import type { ClusterOutputs } from "../../core/stack/outputs";
import {
  readFailureCode,
  type Request,
  requestVariable,
  writeRequest,
} from "../../core/stack/request";
import type { Context } from "../context";
import { localBackend } from "./backend";
import { engineError } from "./failures";
import { ensureProject, stackFile, writeProject } from "./project";
import { pulumiCli } from "./pulumi-cli";
import { StackState, type StoredResource } from "./state";
import { UpdateLog } from "./update-log";

/** Steps mostly wait for hosts, so the engine's default of four for each core is too few. */
const parallel = 32;

export interface UpdateOptions {
  readonly dryRun?: boolean | undefined;
  readonly target?: string[] | undefined;
  readonly exclude?: string[] | undefined;
}

export interface Updated {
  readonly log: UpdateLog;
  /** Empty after a dry run. */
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
  const pulumiCommand = await pulumiCli(context);
  const workDir = mkdtempSync(path.join(tmpdir(), "k3span-"));
  try {
    writeProject(workDir, context.project.settings ?? {});
    const requestFile = path.join(workDir, "request.json");
    const envVars = { ...context.env, ...context.backend.env, [requestVariable]: requestFile };
    const local = await automation.LocalWorkspace.create({ workDir, envVars, pulumiCommand });
    // Every command names its stack, so selecting it would only cost a process.
    local.selectStack = (): Promise<void> => Promise.resolve();
    return await work(new Workspace(context, local, requestFile));
  } catch (error) {
    throw error instanceof automation.CommandError ? engineError(error) : error;
  } finally {
    rmSync(workDir, { recursive: true, force: true });
  }
}

/** The stacks of one backend. */
export class Workspace {
  constructor(
    private context: Context,
    private readonly local: automation.LocalWorkspace,
    private readonly requestFile: string,
  ) {}

  async stackNames(): Promise<string[]> {
    return this.context.backend.exists()
      ? (await this.local.listStacks()).map(({ name }) => name)
      : [];
  }

  /** Undefined when there is no such stack. */
  async state(name: string): Promise<StackState | undefined> {
    if (!this.context.backend.exists()) return undefined;
    try {
      const exported = (await this.local.exportStack(name)).deployment as {
        resources?: StoredResource[];
      } | null;
      return new StackState(exported?.resources ?? []);
    } catch (error) {
      if (error instanceof automation.StackNotFoundError) return undefined;
      throw error;
    }
  }

  async create(name: string): Promise<void> {
    this.context.backend.create();
    this.copyStackFile(name);
    await this.local.createStack(name).catch((error) => {
      if (!(error instanceof automation.StackAlreadyExistsError)) throw error;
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
    await this.local.removeStack(name, options);
  }

  async update(
    name: string,
    request: Request,
    { dryRun = false, ...scope }: UpdateOptions = {},
  ): Promise<Updated> {
    if (!dryRun) ensureProject(this.context.project);
    writeRequest(this.requestFile, request);
    let outputs: automation.OutputMap = {};
    const log = await this.run(name, dryRun, async (stack, options) => {
      if (dryRun) await stack.preview({ ...options, ...scope });
      else ({ outputs } = await stack.up({ ...options, ...scope }));
    });
    return { log, outputs: mapValues(outputs, ({ value }) => value as unknown) };
  }

  destroy(name: string): Promise<UpdateLog> {
    return this.run(name, false, (stack, options) => stack.destroy(options));
  }

  /** Repeats `attempt` for as long as another caller holds the stack, up to the time limit. */
  async whenFree<T>(name: string, attempt: () => Promise<T>): Promise<T> {
    const deadline = Date.now() + this.context.lockTimeout * 1000;
    for (let tries = 0; ; tries++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof automation.ConcurrentUpdateError)) throw error;
        const holder = /created by .*/.exec(error.message)?.[0] ?? "held by another update";
        if (Date.now() >= deadline) {
          throw new K3spanError(
            "busy",
            `${name} is locked (${holder}). Try again later; if that process is dead, run "pulumi cancel --stack ${name}".`,
          );
        }
        if (tries === 0)
          this.context.report({
            step: `waiting for the lock on ${name} (${holder})`,
            state: "started",
          });
        // Two callers that take the lock at one moment both lose it.
        await sleep(1000 + Math.random() * 3000);
      }
    }
  }

  private async run(
    name: string,
    dryRun: boolean,
    operation: (stack: automation.Stack, options: automation.DestroyOptions) => Promise<unknown>,
  ): Promise<UpdateLog> {
    this.copyStackFile(name);
    const log = new UpdateLog(this.context.report, dryRun);
    const stack = await automation.Stack.select(name, this.local);
    try {
      await operation(stack, {
        parallel,
        onEvent: log.onEvent,
        showSecrets: false,
        color: "never",
      });
      return log;
    } catch (error) {
      const failures = [...new Set(log.failures)].join("\n");
      const code = readFailureCode(this.requestFile) ?? "update-failed";
      throw failures ? new K3spanError(code, failures) : error;
    }
  }

  private copyStackFile(name: string): void {
    const original = stackFile(this.context.project, name);
    if (existsSync(original))
      copyFileSync(original, path.join(this.local.workDir, path.basename(original)));
  }
}
