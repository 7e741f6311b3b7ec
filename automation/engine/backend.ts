// Where the state lives: the user's backend if they have one, else k3span's own.
import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { K3spanError } from "../../core/errors";
import { resolveUserPath } from "../../core/paths";
import { postgresUrl } from "../compat/environment";
import type { Project } from "./project";

export interface Backend {
  /** What Pulumi needs beyond the user's environment. */
  readonly env: Readonly<Record<string, string>>;
  /** The same, for what must never be shown. */
  readonly secretEnv: Readonly<Record<string, string>>;
  /** False while k3span's own backend has not been made. */
  exists(): boolean;
  create(): void;
}

export function chooseBackend(env: NodeJS.ProcessEnv, project: Project, home: string): Backend {
  const chosen =
    env.PULUMI_BACKEND_URL || project.settings?.backend?.url || postgresUrl(env) || loginUrl(env);
  const url = chosen && withAbsolutePath(chosen, project.dir);
  const own = localBackend(home, env);
  if (url === own.env.PULUMI_BACKEND_URL || !(url || env.PULUMI_ACCESS_TOKEN)) return own;
  return {
    ...(url ? variablesFor(url) : { env: {}, secretEnv: {} }),
    exists: () => true,
    create: () => undefined,
  };
}

/** Pulumi repeats its URL in messages, so PostgreSQL's password goes the way that its driver offers. */
function variablesFor(backendUrl: string): Pick<Backend, "env" | "secretEnv"> {
  if (!backendUrl.startsWith("postgres://"))
    return { env: { PULUMI_BACKEND_URL: backendUrl }, secretEnv: {} };
  try {
    const url = new URL(backendUrl);
    const password = url.searchParams.get("password") ?? decodeURIComponent(url.password);
    url.password = "";
    if (url.searchParams.has("password")) url.searchParams.delete("password");
    return {
      env: { PULUMI_BACKEND_URL: url.href },
      secretEnv: password ? { PGPASSWORD: password } : {},
    };
  } catch {
    throw new K3spanError(
      "invalid-input",
      "The backend's URL is not of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE. Percent-encode any of / ? # % in the password.",
    );
  }
}

/** A file backend in `home`, with a generated passphrase unless the user has their own. */
export function localBackend(home: string, env: NodeJS.ProcessEnv): Backend {
  const state = path.join(home, "state");
  const passphraseFile = path.join(home, "passphrase");
  const hasPassphrase =
    env.PULUMI_CONFIG_PASSPHRASE !== undefined || !!env.PULUMI_CONFIG_PASSPHRASE_FILE;
  return {
    env: {
      PULUMI_BACKEND_URL: `file://${state}`,
      ...(hasPassphrase ? {} : { PULUMI_CONFIG_PASSPHRASE_FILE: passphraseFile }),
    },
    secretEnv: {},
    exists: () => existsSync(state),
    create: () => {
      mkdirSync(state, { recursive: true, mode: 0o700 });
      if (!hasPassphrase) generateOnce(passphraseFile);
    },
  };
}

/** Of several first callers, one's passphrase wins, and none sees it half written. */
function generateOnce(file: string): void {
  const draft = `${file}.${randomBytes(8).toString("hex")}`;
  writeFileSync(draft, randomBytes(32).toString("base64url"), { mode: 0o600 });
  try {
    linkSync(draft, file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    rmSync(draft);
  }
}

function loginUrl(env: NodeJS.ProcessEnv): string | undefined {
  const folder = env.PULUMI_CREDENTIALS_PATH || env.PULUMI_HOME || path.join(homedir(), ".pulumi");
  const file = path.join(folder, "credentials.json");
  return existsSync(file)
    ? (JSON.parse(readFileSync(file, "utf8")) as { current?: string }).current
    : undefined;
}

/** Pulumi takes a relative file URL from the folder that it runs in, which is not the project's here. */
function withAbsolutePath(url: string, projectDir: string): string {
  return url.replace(/(?<=^file:\/\/)[^?]*/, (folder) => resolveUserPath(projectDir, folder));
}
