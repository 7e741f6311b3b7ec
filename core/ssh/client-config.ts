// What OpenSSH's own config says of a host, as `ssh -G` resolves it.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import path from "node:path";
import { codeOf } from "../durable-file";
import { withoutUndefined } from "../objects";
import { resolveUserPath } from "../paths";
import type { KnownHosts } from "./known-hosts";

export interface JumpTarget {
  readonly host: string;
  readonly user?: string | undefined;
  readonly port?: number | undefined;
}

/** What is OpenSSH's default is left out. */
export interface ClientConfig {
  /** Set if the host is an alias. */
  readonly hostName?: string | undefined;
  readonly user?: string | undefined;
  readonly port?: number | undefined;
  readonly identityFiles?: readonly string[] | undefined;
  readonly certificateFiles: readonly string[];
  readonly identitiesOnly: boolean;
  /** The agent's socket; empty for none. */
  readonly identityAgent?: string | undefined;
  /** Null where the way there is a ProxyCommand, or several jumps. */
  readonly jump?: JumpTarget | null | undefined;
  readonly knownHosts?: KnownHosts | undefined;
}

export function userConfigFile(): string {
  return path.join(homedir(), ".ssh/config");
}

export function defaultIdentityFiles(): string[] {
  const kinds = ["rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk"];
  return kinds.map((kind) => path.join(homedir(), `.ssh/id_${kind}`));
}

export interface Lookup {
  /** Those of the command line, which `Match` and `%r` see. */
  readonly user?: string | undefined;
  readonly port?: number | undefined;
  /** Leave /etc/ssh/ssh_config out. */
  readonly userFileOnly?: boolean;
}

let defaultLines: readonly string[] | undefined;

export function clientConfig(
  typedHost: string,
  { user, port, userFileOnly }: Lookup = {},
): ClientConfig {
  const file = existsSync(userConfigFile()) ? userConfigFile() : "none";
  const host = file === "none" ? typedHost : spellingIn(file, typedHost);
  // ssh takes the home folder from the user database, whatever HOME says.
  const findsFile = !userFileOnly && homedir() === account()?.homedir;
  const flags = [
    ...(findsFile ? [] : ["-F", file]),
    ...(user ? ["-l", user] : []),
    ...(port ? ["-p", `${port}`] : []),
  ];
  const lines = resolvedLines(flags, host);
  const usual = (defaultLines ??= resolvedLines(["-F", "none"], "host"));
  const all = (key: string, from: readonly string[] = lines): string[] =>
    from.filter((line) => line.startsWith(`${key} `)).map((line) => line.slice(key.length + 1));
  const given = (key: string): string[] | undefined =>
    all(key).join() === all(key, usual).join() ? undefined : all(key);
  const one = (key: string): string | undefined => given(key)?.[0];

  const [hostName = typedHost] = all("hostname");
  const tokens = {
    d: homedir(),
    h: hostName,
    n: host,
    p: all("port")[0],
    r: all("user")[0],
    u: localUser(),
  };
  const asPath = (text: string): string => expandPath(text, tokens);
  return {
    hostName: hostName.toLowerCase() === typedHost ? undefined : hostName,
    user: one("user"),
    port: one("port") ? Number(one("port")) : undefined,
    identityFiles: given("identityfile")
      ?.filter((it) => it !== "none")
      .map(asPath),
    certificateFiles: all("certificatefile").map(asPath),
    identitiesOnly: one("identitiesonly") === "yes",
    identityAgent: agentSocket(one("identityagent"), asPath),
    jump: one("proxycommand") ? null : jumpTarget(one("proxyjump")),
    knownHosts: knownHostsIn(one, asPath),
  };
}

/** None on a machine without OpenSSH. */
function resolvedLines(flags: readonly string[], host: string): string[] {
  const { stdout, stderr, status, error } = spawnSync("ssh", ["-G", "-T", ...flags, "--", host], {
    encoding: "utf8",
    timeout: 30_000,
  });
  if (codeOf(error) === "ENOENT") return [];
  if (status !== 0)
    throw new Error(`ssh cannot read its config: ${error?.message ?? stderr.trim()}`);
  return stdout.split(/\r?\n/);
}

/** A container's user may have no entry. */
function account(): { username: string; homedir: string } | undefined {
  try {
    return userInfo();
  } catch {
    return undefined;
  }
}

/** Who `ssh HOST` logs in as by default. */
export function localUser(): string | undefined {
  return account()?.username;
}

/** The spec has hosts in lower case, while OpenSSH matches an alias only as it is written. */
function spellingIn(file: string, host: string): string {
  const lines = readFileSync(file, "utf8").match(/^[ \t]*host[\s=].*/gim) ?? [];
  const names = lines.flatMap((line) =>
    line
      .trim()
      .split(/[\s="]+/)
      .slice(1),
  );
  return names.find((name) => name.toLowerCase() === host) ?? host;
}

function expandPath(text: string, tokens: Readonly<Record<string, string | undefined>>): string {
  const expanded = text.replace(/%(.)|\$\{(\w+)\}/g, (whole, token?: string, variable = "") =>
    token === "%" ? "%" : ((token ? tokens[token] : process.env[variable as string]) ?? whole),
  );
  return resolveUserPath(process.cwd(), expanded);
}

function agentSocket(
  setting: string | undefined,
  asPath: (text: string) => string,
): string | undefined {
  if (setting === undefined || setting === "SSH_AUTH_SOCK") return undefined;
  if (/^\$\w+$/.test(setting)) return process.env[setting.slice(1)] ?? "";
  return setting === "none" ? "" : asPath(setting);
}

function jumpTarget(setting: string | undefined): ClientConfig["jump"] {
  if (setting === undefined) return undefined;
  if (setting.includes(",")) return null;
  // OpenSSH puts any address in brackets, so this is not quite a URL.
  const [, user, address, name = "", port] =
    /^(?:(.*)@)?(?:\[(.*)\]|([^:]*))(?::(\d+))?$/.exec(setting) ?? [];
  return withoutUndefined({
    host: (address ?? name).toLowerCase(),
    user,
    port: port ? Number(port) : undefined,
  });
}

function knownHostsIn(
  one: (key: string) => string | undefined,
  asPath: (text: string) => string,
): KnownHosts | undefined {
  // ssh prints the paths with spaces between them, and also inside them.
  const files = (key: string): string[] | undefined =>
    one(key)
      ?.split(/ (?=[/~%])/)
      .filter((it) => it !== "none")
      .map(asPath);
  const settings = withoutUndefined({
    userFiles: files("userknownhostsfile"),
    globalFiles: files("globalknownhostsfile"),
    alias: one("hostkeyalias"),
    strict: one("stricthostkeychecking") === "true" || undefined,
  });
  return Object.keys(settings).length > 0 ? settings : undefined;
}
