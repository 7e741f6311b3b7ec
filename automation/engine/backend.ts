// Where the state lives: the user's backend if they have one, else k3span's own.
import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { codeOf, putDurably } from "../../core/durable-file";
import { K3spanError } from "../../core/errors";
import { hasSealedLogin, loginUrl, withAbsolutePath } from "../../core/state/project-settings";
import { folderOfBackend } from "../../core/state/state-files";
import { stacksIn } from "./damage";
import { postgresUrl } from "./postgres-url";
import type { Project } from "./project";

export interface Backend {
  /** What Pulumi needs beyond the user's environment. */
  readonly env: Readonly<Record<string, string>>;
  /** The same, for what must never be shown. */
  readonly secretEnv: Readonly<Record<string, string>>;
  /** The organization whose stacks are meant, if not the default one. */
  readonly org?: string | undefined;
  /** Whether k3span made it, rather than the user. */
  readonly isOwn: boolean;
  /** Of a backend that keeps its state in files. */
  readonly folder: string | undefined;
  /** Throws if the generated passphrase, which its stacks need, is gone. */
  refuseLostPassphrase(): void;
  /** False while k3span's own backend has not been made. */
  exists(): boolean;
  create(): void;
}

export function chooseBackend(env: NodeJS.ProcessEnv, project: Project, home: string): Backend {
  const chosen =
    env.PULUMI_BACKEND_URL || project.settings?.backend?.url || postgresUrl(env) || loginUrl(env);
  const url = chosen && withAbsolutePath(chosen, project.dir);
  const own = localBackend(home, env);
  if (
    url === own.env.PULUMI_BACKEND_URL ||
    !(url || env.PULUMI_ACCESS_TOKEN || hasSealedLogin(env))
  )
    return own;
  return {
    ...(url ? variablesFor(url) : { env: {}, secretEnv: {} }),
    isOwn: false,
    folder: folderOfBackend(url),
    refuseLostPassphrase: () => undefined,
    exists: () => true,
    create: () => undefined,
  };
}

export function isPulumiCloud({ env: { PULUMI_BACKEND_URL: url = "https:" } }: Backend): boolean {
  return /^https?:/.test(url);
}

/** For messages, without any password. */
export function describeBackend({ env: { PULUMI_BACKEND_URL: url }, org }: Backend): string {
  const place =
    url?.replace(/\?.*/, "").replace(/(?<=\/\/)[^/]*@/, "") ?? "that Pulumi is logged in to";
  return `backend ${place}${org ? ` (organization ${org})` : ""}`;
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
  // `k3span env` names the generated file too.
  const hasPassphrase =
    env.PULUMI_CONFIG_PASSPHRASE !== undefined ||
    (env.PULUMI_CONFIG_PASSPHRASE_FILE || passphraseFile) !== passphraseFile;

  function refuseLostPassphrase(): void {
    if (hasPassphrase || sizeOf(passphraseFile)) return;
    const stacks = stacksIn(state);
    // Another first caller may have just made both.
    if (stacks.length === 0 || sizeOf(passphraseFile)) return;
    throw new K3spanError(
      "refused",
      `${passphraseFile} is ${existsSync(passphraseFile) ? "empty" : "missing"}, and the state of ${stacks.join(", ")} ` +
        `in ${state} opens only with its passphrase. Put the file back from a backup, or set PULUMI_CONFIG_PASSPHRASE ` +
        "if you chose your own. To start anew beside that state, set K3SPAN_HOME to another folder.",
    );
  }

  return {
    env: {
      PULUMI_BACKEND_URL: `file://${state}`,
      ...(hasPassphrase ? {} : { PULUMI_CONFIG_PASSPHRASE_FILE: passphraseFile }),
    },
    secretEnv: {},
    isOwn: true,
    folder: state,
    refuseLostPassphrase,
    exists: () => existsSync(state),
    create: () => {
      refuseLostPassphrase();
      mkdirSync(state, { recursive: true, mode: 0o700 });
      if (!hasPassphrase && !sizeOf(passphraseFile)) generateOnce(passphraseFile);
    },
  };
}

/** Of several first callers, one's passphrase wins, and none sees it half written. */
function generateOnce(file: string): void {
  if (sizeOf(file) === 0) rmSync(file, { force: true });
  const passphrase = randomBytes(32).toString("base64url");
  try {
    putDurably(file, (draft) => writeFileSync(draft, passphrase, { mode: 0o600 }), linkSync);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
}

function sizeOf(file: string): number | undefined {
  return statSync(file, { throwIfNoEntry: false })?.size;
}
