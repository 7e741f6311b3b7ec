// Host aliases of ~/.ssh/config, as OpenSSH itself resolves them.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import { homedir } from "node:os";
import path from "node:path";
import { messageOf, type Problem } from "../errors";
import { resolveUserPath } from "../paths";
import { mapValues, withoutUndefined } from "../objects";
import type { NodeSpec, Spec, SshSpec } from "./schema";
import { isOpenKey } from "../ssh/key-text";

type Settings = Readonly<Record<string, string | undefined>>;

/** Puts what an alias stands for in its place, so that the spec needs no local file from here on. */
export function resolveAliases(spec: Spec): { spec: Spec; problems: Problem[] } {
  const file = path.join(homedir(), ".ssh/config");
  const problems: Problem[] = [];
  if (!spec.nodes || !existsSync(file)) return { spec, problems };

  const nodes = mapValues(spec.nodes, (node, name): NodeSpec => {
    if (node.host === undefined || isIP(node.host)) return node;
    try {
      const found = lookUp(file, spellingIn(file, node.host));
      // Only a name with a HostName is an alias. `Host *` must not change what a stored spec means.
      if (found.hostname === undefined) return node;
      const { host, ...login } = loginFrom(found, node.host);
      const { key, keyEnv, passphrase } = node.ssh ?? {};
      const own =
        key || keyEnv ? { keyPath: undefined } : passphrase ? { keyPath: found.identityfile } : {};
      const ssh = withoutUndefined({
        ...login,
        ...own,
        jump: jumpFrom(file, found),
        ...withoutUndefined(node.ssh ?? {}),
      });
      return { ...node, host, ssh };
    } catch (error) {
      problems.push({ path: `nodes.${name}.host`, message: `${file}: ${messageOf(error)}` });
      return node;
    }
  });
  return { spec: { ...spec, nodes }, problems };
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

/** The settings that the file gives a host, without OpenSSH's defaults. */
function lookUp(file: string, host: string): Settings {
  const lines = (config: string): string[] =>
    execFileSync("ssh", ["-G", "-T", "-F", config, "--", host], {
      encoding: "utf8",
      stdio: "pipe",
    }).split("\n");
  const usual = lines("none");
  const all = lines(file);
  // A lone IdentityFile was given, even if it is among the defaults.
  const keys = all.filter((line) => line.startsWith("identityfile "));
  const given = all.filter(
    (line) => !usual.includes(line) || (keys.length === 1 && line === keys[0]),
  );
  // The first of a repeated key wins.
  return Object.fromEntries(
    given.reverse().map((line) => /^(\S*) ?(.*)/.exec(line)?.slice(1) ?? []),
  ) as Settings;
}

function loginFrom(
  { hostname, user, port, identityfile }: Settings,
  name: string,
): SshSpec & { host: string } {
  return withoutUndefined({
    host: hostname ?? name,
    user,
    port: port ? Number(port) : undefined,
    keyPath: identityfile && opensAlone(identityfile) ? identityfile : undefined,
  });
}

/** An IdentityFile that is encrypted, public or missing stands for a key of the agent's. */
function opensAlone(typed: string): boolean {
  const file = resolveUserPath(homedir(), typed);
  return existsSync(file) && isOpenKey(readFileSync(file, "utf8"));
}

function jumpFrom(file: string, { proxyjump, proxycommand }: Settings): SshSpec["jump"] {
  if (proxycommand || proxyjump?.includes(","))
    throw new Error("k3span follows one ProxyJump, and no ProxyCommand");
  if (!proxyjump) return undefined;
  // OpenSSH puts any address in brackets, so this is not quite a URL.
  const [, user, address, plain = "", port] =
    /^(?:(.*)@)?(?:\[(.*)\]|([^:]*))(?::(\d+))?$/.exec(proxyjump) ?? [];
  const name = address ?? plain;
  const given = { user, port: port ? Number(port) : undefined };
  return { ...loginFrom(lookUp(file, name), name), ...withoutUndefined(given) };
}
