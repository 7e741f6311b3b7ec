// The stack that plain `pulumi` would use in the project's folder. Pulumi's files are read, since
// its CLI tells only of a stack that it can open, and k3span runs it in another folder.
import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import path from "node:path";
import { fieldOf } from "../../core/objects";
import { readJson } from "../../core/state/state-files";
import type { Project } from "./project";

export interface SelectedStack {
  readonly name: string;
  /** On Pulumi Cloud. */
  readonly org: string | undefined;
}

export function selectedStack(project: Project, env: NodeJS.ProcessEnv): SelectedStack | undefined {
  const parts = (env.PULUMI_STACK || storedSelection(project, env))?.split("/") ?? [];
  const name = parts.pop();
  const [org, owner = projectName(project)] = parts;
  if (!name || owner !== projectName(project)) return undefined;
  // Self-managed backends have this one organization.
  return { name, org: org === "organization" ? undefined : org };
}

function projectName({ userProject = "k3span" }: Project): string {
  return userProject;
}

/** Pulumi goes by the account, and not by $HOME. A container's user may have none. */
function accountHome(): string {
  try {
    return userInfo().homedir;
  } catch {
    return homedir();
  }
}

function storedSelection(project: Project, env: NodeJS.ProcessEnv): string | undefined {
  if (!existsSync(project.dir)) return undefined;
  const folder = path.join(env.PULUMI_HOME || path.join(accountHome(), ".pulumi"), "workspaces");
  // Pulumi goes by the folder as the shell names it, which may be through a link.
  const real = realpathSync(project.dir);
  const typed = env.PWD && existsSync(env.PWD) && realpathSync(env.PWD) === real ? [env.PWD] : [];
  const file = [...typed, project.dir, real]
    .map((dir) => createHash("sha1").update(path.join(dir, "Pulumi.yaml")).digest("hex"))
    .map((hash) => path.join(folder, `${projectName(project)}-${hash}-workspace.json`))
    .find((it) => existsSync(it));
  return file && fieldOf<string>(readJson(file), "stack");
}
