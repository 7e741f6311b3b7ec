import path from "node:path";
import type { Context } from "../../context";
import { ensureProject } from "../../engine/project";
import { pulumiCli } from "../../engine/pulumi-cli";
import { checkClusterName } from "./clusters";

export interface EnvOptions {
  /** Also select this cluster's stack. */
  readonly cluster?: string | undefined;
}

export interface EnvResult {
  /** The folder to run `pulumi` in. */
  readonly dir: string;
  /** The variables to set. None holds a secret. */
  readonly env: Record<string, string>;
}

export async function env(context: Context, { cluster }: EnvOptions): Promise<EnvResult> {
  const variables = { ...context.backend.env };
  if (cluster !== undefined) variables.PULUMI_STACK = checkClusterName(cluster);
  if (context.backend.secretEnv.PGPASSWORD) {
    const step = "The backend's password is left out. Give it to pulumi as PGPASSWORD.";
    context.report({ step, state: "warning" });
  }
  const { command } = await pulumiCli(context);
  if (path.isAbsolute(command))
    variables.PATH = [path.dirname(command), process.env.PATH].join(path.delimiter);
  context.backend.create();
  ensureProject(context.project);
  return { dir: context.project.dir, env: variables };
}
