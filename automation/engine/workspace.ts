import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type * as automation from "@pulumi/pulumi/automation";
import { codeOf } from "../../core/durable-file";
import { K3spanError, messageOf } from "../../core/errors";
import { perJumpHost } from "../../core/host/throttle";
import { preferAgentKeysOf } from "../../core/lifecycle/locked-keys";
import { fieldOf } from "../../core/objects";
import { combinedSpec } from "../../core/state/ownership";
import { componentUrns } from "../../core/state/names";
import type { ClusterOutputs } from "../../core/state/outputs";
import type { Request, RequestOf } from "../../core/state/request";
import { StateFiles } from "../../core/state/state-files";
import type { Context } from "../context";
import { isPulumiCloud, localBackend } from "./backend";
import { destroyNeedsNoCheckpoints, lacksIdentity, needsNoCheckpoints } from "./checkpoints";
import { DamagedState, refuseDamaged, refuseFullDisk, stacksIn } from "./damage";
import { EngineExit, engineError } from "./failures";
import { halfBuiltMachines } from "./interrupted";
import type { StoredUpdate } from "./history";
import type { LockHolder } from "./lock-note";
import { cloudConflict, lockHolders, whenUnlocked } from "./locks";
import type { NodeLog } from "./node-log";
import { ensureProject, writeProject, writeReadingProject } from "./project";
import { loadSdk } from "./pulumi-cli";
import { type EngineOperation, Runner, type RunOptions } from "./runner";
import { copyStackFile, environmentsOf, outlineOfFile, refuseInvalidYaml } from "./stack-file";
import { type Deployment, StackState, stackType } from "./state";
import type { UpdateLog } from "./update-log";
import { exportedCluster, refuseUserProject } from "./user-stack";
import type { Tunnel } from "../../core/tunnel/tunnel";

/** Steps mostly wait for hosts, so the engine's default of four for each core is too few. */
const defaultParallel = 32;
/** The program takes about 1.5 MB for each node that it registers. */
const manyNodes = 100;

export interface EngineOptions {
  readonly dryRun?: boolean | undefined;
  readonly target?: string[] | undefined;
  readonly exclude?: string[] | undefined;
  readonly replace?: string[] | undefined;
  readonly refresh?: boolean | undefined;
  /** Hears of what the update does to nodes. */
  readonly nodeLog?: NodeLog | undefined;
  /** How many steps may run at once, unless the caller has said. */
  readonly parallel?: number;
  /**
   * Writes the state once, at the end, so a killed update forgets all that it did. Only where what
   * it sets out to do is stored beforehand.
   * @default true for a large update that only installs hosts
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
  const { parallel = defaultParallel } = context;
  if (!Number.isInteger(parallel) || parallel < 1)
    throw new K3spanError("invalid-input", `parallel: expected 1 or more steps, not ${parallel}.`);
  context.backend.refuseLostPassphrase();
  const workDir = mkdtempSync(path.join(tmpdir(), "k3span-"));
  try {
    const { settings = {}, userProject } = context.project;
    if (userProject === undefined) writeProject(workDir, settings);
    else writeReadingProject(workDir, userProject);
    const workspace = new Workspace(context, workDir);
    return await work(workspace).finally(async () => {
      workspace.tunnel?.close();
      for (const name of workspace.borrowedStacks) await workspace.remove(name);
    });
  } catch (error) {
    if (codeOf(error) === "ENOSPC")
      throw new K3spanError(
        "engine",
        `A disk is full. Make room, and run the same command again.\n  (${messageOf(error)})`,
      );
    const isPulumis = error instanceof EngineExit || error instanceof loadSdk().CommandError;
    throw isPulumis
      ? engineError(
          error,
          Object.values(context.backend.secretEnv),
          context.backend.env.PULUMI_CONFIG_PASSPHRASE_FILE,
        )
      : error;
  } finally {
    rmSync(workDir, { recursive: true, force: true });
  }
}

/** The stacks of one backend. */
export class Workspace {
  /** Made for a preview alone, in the user's backend. */
  readonly borrowedStacks: string[] = [];
  /** See `reachApi`. It closes with the workspace. */
  tunnel: Tunnel | undefined;
  private runner: Runner;
  /** Each stack as it was last read. Another caller may have changed it since. */
  private readonly seen = new Map<string, StackState>();

  constructor(
    public context: Context,
    private readonly workDir: string,
  ) {
    this.runner = new Runner(context, workDir);
  }

  async stacks(): Promise<automation.StackSummary[]> {
    if (!this.context.backend.exists()) return [];
    const { org } = this.context.backend;
    const listed = await this.runner
      .read(["stack", "ls", "--json", ...(org ? ["--organization", org] : [])])
      .catch((error: unknown) => {
        for (const name of this.storedStacks()) this.refuseDamaged(name);
        throw error;
      });
    const stacks = JSON.parse(listed) as automation.StackSummary[];
    // Pulumi Cloud puts the organization before the name, unless it is the default one.
    return org ? stacks.map((it) => ({ ...it, name: it.name.replace(/.*\//, "") })) : stacks;
  }

  async stackNames(): Promise<string[]> {
    const listed = await this.stacks().catch((error: unknown) => {
      // One damaged state fails Pulumi's whole list, and must not hold up the other clusters.
      if (error instanceof DamagedState) return [];
      throw error;
    });
    return [...new Set([...listed.map(({ name }) => name), ...this.storedStacks()])];
  }

  /** Undefined when there is no such stack. */
  async state(name: string): Promise<StackState | undefined> {
    if (!this.context.backend.exists()) return undefined;
    try {
      const exported = await this.runner.read([
        "stack",
        "export",
        "--show-secrets",
        "--stack",
        name,
      ]);
      const { deployment } = JSON.parse(exported) as { deployment?: Deployment | null };
      const state = new StackState(
        this.context.project.userProject === undefined
          ? (deployment ?? {})
          : exportedCluster(deployment ?? {}, name),
      );
      this.seen.set(name, state);
      if (state.record) preferAgentKeysOf(combinedSpec(state.record));
      return state;
    } catch (error) {
      this.refuseDamaged(name);
      if (isNoSuchStack(error)) return undefined;
      throw error;
    }
  }

  /** The outputs that are not secret, which need no passphrase. */
  async plainOutputs(name: string): Promise<Partial<ClusterOutputs>> {
    const exported = await this.namingDamage(
      name,
      this.runner.read(["stack", "export", "--stack", name]),
    );
    const { deployment } = JSON.parse(exported) as { deployment?: Deployment | null };
    return deployment?.resources?.find(({ type }) => type === stackType)?.outputs ?? {};
  }

  /** Does nothing if the stack exists, but needs its lock even then. */
  async create(name: string): Promise<void> {
    this.context.backend.create();
    copyStackFile(this.context.project, name, this.workDir);
    await this.write(name, ["stack", "init", "--no-select", "--stack", name]).catch(
      (error: Error) => {
        if (!/stack.*already exists/.test(error.message)) throw error;
      },
    );
  }

  /** Fails as an update would while another caller has the lock of a stack that exists. */
  async refuseIfLocked(name: string): Promise<void> {
    // A self-managed backend tells only those who try for the lock, and Pulumi Cloud only in its list.
    if (!isPulumiCloud(this.context.backend)) return this.create(name);
    if ((await this.stacks()).some((it) => it.name === name && it.updateInProgress))
      throw new EngineExit(cloudConflict);
  }

  /** What the ESC environments of the stack's file give to its updates. */
  async environmentVariables(name: string): Promise<Record<string, string>> {
    const variables = {};
    for (const environment of environmentsOf(this.context.project, name)) {
      const opened = await this.runner.cli(["env", "open", environment, "--format", "json"]);
      Object.assign(variables, fieldOf(JSON.parse(opened), "environmentVariables"));
    }
    return variables;
  }

  /** Gives a preview a stack to run in, which goes with this workspace. */
  async createForPreview(name: string): Promise<void> {
    // Only Pulumi Cloud opens ESC environments.
    if (environmentsOf(this.context.project, name).length > 0) this.borrowedStacks.push(name);
    else this.useThrowawayBackend();
    await this.create(name);
  }

  private useThrowawayBackend(): void {
    const { backend, env } = this.context;
    const secrets = { ...env, ...(backend.exists() ? backend.env : {}) };
    const throwaway = localBackend(this.workDir, { ...process.env, ...secrets });
    this.context = { ...this.context, backend: throwaway };
    this.runner = new Runner(this.context, this.workDir);
  }

  /** Without `force`, only a stack that holds nothing. */
  async remove(name: string, options: { force?: boolean } = {}): Promise<void> {
    const args = ["stack", "rm", "--yes", ...(options.force ? ["--force"] : []), "--stack", name];
    await this.whenFree(name, () => this.write(name, args)).catch((error) => {
      if (!isNoSuchStack(error)) throw error;
    });
  }

  async update(
    name: string,
    request: Request,
    { dryRun = false, skipCheckpoints, parallel, nodeLog, ...scope }: EngineOptions = {},
  ): Promise<Updated> {
    const { project } = this.context;
    const state = this.seen.get(name);
    const file = request.kind === "up" ? outlineOfFile(project, name) : undefined;
    if (!dryRun) this.refuseFullDisk(name);
    if (!dryRun) ensureProject(project);
    const isLarge =
      !dryRun && this.runner.maySkipCheckpoints && needsNoCheckpoints(request, state, file);
    if (isLarge && lacksIdentity(state)) {
      this.runner.request.write({ ...request, identityOnly: true });
      await this.run(name, false, (stack, options) => stack.up(options));
    } else if (isLarge && state?.record && request.kind === "nodes") {
      await this.noteHosts(name, { add: request.add?.nodes });
    }
    this.runner.request.write(request);
    const nodes = request.kind === "nodes" ? request.add?.nodes : file?.nodes;
    const sparesMemory = Object.keys(nodes ?? {}).length > manyNodes;
    const isOfNodes = request.kind === "up" || request.kind === "nodes";
    const othersWork = request.kind === "nodes" ? request.unfinished : [];
    const halfBuilt = state && isOfNodes ? halfBuiltMachines(state, othersWork) : [];
    const replace = [...(scope.replace ?? []), ...halfBuilt];
    const log = await this.run(
      name,
      dryRun,
      (stack, options) => stack[dryRun ? "preview" : "up"]({ ...options, ...scope, replace }),
      { parallel, skipCheckpoints: skipCheckpoints ?? isLarge, sparesMemory, nodeLog },
    );
    return { log, outputs: dryRun ? {} : log.outputs };
  }

  /** Changes the stack's note of the hosts that an update without checkpoints may have claimed. */
  async noteHosts(name: string, change: Omit<RequestOf<"incoming-hosts">, "kind">): Promise<void> {
    await this.updateOutputs(name, { kind: "incoming-hosts", ...change });
  }

  /** For a request whose program only reads and gives the stack's outputs, so that the engine must look at nothing else. */
  async updateOutputs(
    name: string,
    request: Request,
    { dryRun = false, nodeLog }: Pick<EngineOptions, "dryRun" | "nodeLog"> = {},
  ): Promise<void> {
    this.runner.request.write(request);
    const target = componentUrns("pulumi:pulumi:StackReference");
    await this.run(
      name,
      dryRun,
      (stack, options) => stack[dryRun ? "preview" : "up"]({ ...options, target }),
      { nodeLog },
    );
  }

  async destroy(name: string): Promise<UpdateLog> {
    this.refuseFullDisk(name);
    return this.run(name, false, (stack, options) => stack.destroy(options), {
      skipCheckpoints: destroyNeedsNoCheckpoints(this.seen.get(name)),
    });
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
    await this.write(name, ["state", "delete", urn, "--yes", "--stack", name]);
  }

  /** Says for these URNs whether deleting the resource leaves what it stands for. */
  async setRetention(name: string, retained: ReadonlyMap<string, boolean>): Promise<void> {
    const exported = JSON.parse(await this.runner.cli(["stack", "export", "--stack", name])) as {
      deployment: Deployment;
    };
    const resources = exported.deployment.resources?.map((it) => ({
      ...it,
      retainOnDelete: retained.get(it.urn) ?? it.retainOnDelete,
    }));
    const edited = { ...exported, deployment: { ...exported.deployment, resources } };
    await this.write(name, ["stack", "import", "--stack", name], JSON.stringify(edited));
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
    try {
      await this.refuseIfLocked(name);
      return undefined;
    } catch (error) {
      const holders = lockHolders(error);
      if (!holders) throw error;
      return holders;
    }
  }

  async unlock(name: string): Promise<void> {
    await this.runner.cli(["cancel", "--yes", "--stack", name]);
  }

  /** The stack's file, with `secrets` encrypted under the config keys `secret:0` and so on. */
  async fileWithSecrets(name: string, secrets: readonly string[]): Promise<string> {
    const copy = copyStackFile(this.context.project, name, this.workDir);
    for (const [index, secret] of secrets.entries()) {
      // Pulumi drops one final line break.
      await this.runner.cli(
        ["config", "set", "--secret", `secret:${index}`, "--stack", name],
        `${secret}\n`,
      );
    }
    return existsSync(copy) ? readFileSync(copy, "utf8") : "";
  }

  /** The stack's last updates, newest first. They need no passphrase. */
  async updates(name: string, count: number): Promise<StoredUpdate[]> {
    const args = ["stack", "history", "--json", "--page-size", String(count), "--stack", name];
    return JSON.parse(await this.namingDamage(name, this.runner.read(args))) as StoredUpdate[];
  }

  private run(
    name: string,
    dryRun: boolean,
    operation: EngineOperation,
    options: Partial<RunOptions> = {},
  ): Promise<UpdateLog> {
    refuseUserProject(this.context.project);
    const state = this.seen.get(name);
    copyStackFile(this.context.project, name, this.workDir, state?.salt);
    // The program paces the steps that it starts, but has no say in deletions.
    const parallel =
      this.context.parallel ??
      options.parallel ??
      (state?.usesJumpHost ? perJumpHost : defaultParallel);
    return this.namingDamage(
      name,
      this.runner.run(name, dryRun, operation, { ...options, parallel }),
    );
  }

  private write(name: string, args: readonly string[], input?: string): Promise<string> {
    refuseUserProject(this.context.project);
    return this.namingDamage(name, this.runner.write(name, args, input));
  }

  /** Pulumi's own error names no file. */
  private namingDamage<T>(name: string, command: Promise<T>): Promise<T> {
    return command.catch((error: unknown) => {
      refuseInvalidYaml(this.context.project, name, error);
      if (!lockHolders(error)?.length) this.refuseDamaged(name);
      throw error;
    });
  }

  private refuseDamaged(name: string): void {
    const { folder } = this.context.backend;
    if (folder) refuseDamaged(new StateFiles(folder, name));
  }

  private refuseFullDisk(name: string): void {
    const { folder } = this.context.backend;
    if (folder) refuseFullDisk(new StateFiles(folder, name));
  }

  private storedStacks(): string[] {
    const { folder } = this.context.backend;
    return folder ? stacksIn(folder) : [];
  }
}

function isNoSuchStack(error: unknown): boolean {
  return error instanceof EngineExit && /no stack named.*found/.test(error.message);
}
