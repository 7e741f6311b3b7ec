// Runs an update on Pulumi Cloud Deployments, from Git.
import { rmSync } from "node:fs";
import * as automation from "@pulumi/pulumi/automation";
import { K3spanError } from "../../../core/errors";
import type { Context } from "../../context";
import { engineError } from "../../engine/failures";
import { workspaceOf } from "../../engine/sdk-internals";
import { checkClusterName, type ClusterOptions, type DryRunOptions } from "./clusters";

export interface RemoteOptions extends ClusterOptions, DryRunOptions {
  readonly operation: "up" | "destroy";
  /** The Pulumi Cloud organization that has the stack. */
  readonly org: string;
  /** Over the repository of the stack's deployment settings. */
  readonly git?:
    | {
        readonly url?: string | undefined;
        readonly branch?: string | undefined;
        readonly commit?: string | undefined;
        /** The project's folder in the repository. */
        readonly dir?: string | undefined;
      }
    | undefined;
}

export interface RemoteResult {
  readonly clusterName: string;
  /** The deployment's page. */
  readonly url: string | undefined;
  readonly dryRun: boolean;
}

export async function remote(context: Context, options: RemoteOptions): Promise<RemoteResult> {
  const { cluster, operation, dryRun = false } = options;
  const source = gitSource(options);
  if (dryRun && operation === "destroy")
    throw new K3spanError(
      "invalid-input",
      "A remote destroy has no dry run. Leave out --remote to see its plan.",
    );
  let output = "";
  const onOutput = (text: string): void => {
    output += text;
    for (const step of text.split("\n").filter((line) => line.trim()))
      context.report({ step, state: "output" });
  };
  let workDir: string | undefined;
  try {
    // Credentials come from the stack's settings: given here, they would go through argv.
    const stack = await automation.RemoteWorkspace.selectStack(source, { inheritSettings: true });
    // The CLI's `up --remote` wants a project in its folder, and the SDK puts none there.
    const workspace = workspaceOf(stack);
    workDir = workspace.workDir;
    await workspace.saveProjectSettings({ name: "k3span", runtime: "nodejs" });
    const [before] = dryRun ? [] : await stack.history(1);
    const run = stack[dryRun ? "preview" : operation]({ onOutput });
    const result = await untilAborted<automation.PreviewResult | automation.DestroyResult>(
      run,
      context.signal,
    );
    // Pulumi's CLI exits 0 once it has shown a deployment's log, however that ended.
    const succeeded =
      "summary" in result
        ? result.summary?.result === "succeeded" && result.summary.version !== before?.version
        : Object.keys(result.changeSummary).length > 0 && !/^\s*error:/m.test(output);
    const url = /View Live: (\S+)/.exec(output)?.[1];
    if (succeeded) return { clusterName: cluster, url, dryRun };
    throw new K3spanError(
      "update-failed",
      `The deployment of ${cluster} failed. See ${url ?? "its log"}`,
    );
  } catch (error) {
    if (!(error instanceof automation.StackNotFoundError)) throw engineError(error);
    throw new K3spanError(
      "not-found",
      `Pulumi Cloud has no stack ${source.stackName}. Make it, and give it deployment settings.`,
    );
  } finally {
    if (workDir) rmSync(workDir, { recursive: true, force: true });
  }
}

function gitSource({ cluster, org, git = {} }: RemoteOptions): automation.RemoteGitProgramArgs {
  const refuse = (message: string): never => {
    throw new K3spanError("invalid-input", message);
  };
  if (!/^[\w.-]+$/.test(org ?? "")) refuse("Name the stack's Pulumi Cloud organization (--org).");
  if (git.branch && git.commit) refuse("Give a branch or a commit, not both.");
  if (/^https?:\/\/[^/]*@/.test(git.url ?? ""))
    refuse("The Git URL holds a login. Put that into the stack's deployment settings.");
  return {
    stackName: `${org}/k3span/${checkClusterName(cluster)}`,
    url: git.url,
    branch: git.branch,
    commitHash: git.commit,
    projectPath: git.dir,
  };
}

/** The deployment itself goes on; it is cancelled on its page. */
function untilAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void =>
      reject(
        new K3spanError("aborted", "No longer waiting. The deployment goes on in Pulumi Cloud."),
      );
    signal?.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", stop));
  });
}
