// Pulumi's own settings, which say where a project's stack files and its state are.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { parse } from "yaml";
import { K3spanError, messageOf } from "../errors";
import { resolveUserPath } from "../paths";
import { readText } from "../text-file";

export interface ProjectSettings {
  readonly name?: string;
  readonly backend?: { readonly url?: string };
  readonly stackConfigDir?: string;
}

/** The folder's Pulumi.yaml, if it has one. */
export function readProjectSettings(dir: string): ProjectSettings | undefined {
  const file = path.join(dir, "Pulumi.yaml");
  try {
    return existsSync(file) ? ((parse(readText(file)) ?? {}) as ProjectSettings) : undefined;
  } catch (error) {
    throw new K3spanError("invalid-input", `${file}: ${messageOf(error)}`);
  }
}

/** The backend of `pulumi login`. */
export function loginUrl(env: NodeJS.ProcessEnv): string | undefined {
  return storedLogin(env)?.current;
}

/** Newer CLIs can encrypt the whole file. Then only they can tell which backend it names. */
export function hasSealedLogin(env: NodeJS.ProcessEnv): boolean {
  return storedLogin(env)?.$pulumiSecureStore !== undefined;
}

interface StoredLogin {
  readonly current?: string;
  readonly $pulumiSecureStore?: unknown;
}

function storedLogin(env: NodeJS.ProcessEnv): StoredLogin | undefined {
  const folder = env.PULUMI_CREDENTIALS_PATH || env.PULUMI_HOME || path.join(homedir(), ".pulumi");
  const file = path.join(folder, "credentials.json");
  try {
    return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as StoredLogin) : undefined;
  } catch {
    // JSON's own error would quote an access token.
    throw new K3spanError(
      "invalid-input",
      `${file} cannot be read, so it is not known which backend you are logged in to. Delete it, and run "pulumi login".`,
    );
  }
}

/** Pulumi takes a relative file URL from the folder that it runs in. */
export function withAbsolutePath(url: string, projectDir: string): string {
  return url.replace(/(?<=^file:\/\/)[^?]*/, (folder) => resolveUserPath(projectDir, folder));
}
