import { createHmac } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

/** OpenSSH's settings, where they are not its defaults. */
export interface KnownHosts {
  readonly userFiles?: string[] | undefined;
  readonly globalFiles?: string[] | undefined;
  /** HostKeyAlias: the name to look for, in the place of the host and its port. */
  readonly alias?: string | undefined;
  /** Whether a host that none of the files has is refused. */
  readonly strict?: boolean | undefined;
}

/** Best first. The command provider verifies an RSA key by SHA-1, which current servers refuse. */
const keyTypes = [
  "ssh-ed25519",
  "ecdsa-sha2-nistp256",
  "ecdsa-sha2-nistp384",
  "ecdsa-sha2-nistp521",
  "ssh-rsa",
];

/** The best key that this machine knows of a host. */
export function locallyKnownKey(
  host: string,
  port: number,
  settings: KnownHosts = {},
): string | undefined {
  const {
    userFiles = [path.join(homedir(), ".ssh/known_hosts")],
    globalFiles = ["/etc/ssh/ssh_known_hosts"],
    alias,
  } = settings;
  const texts = [...userFiles, ...globalFiles]
    .filter((file) => existsSync(file))
    .map((file) => readFileSync(file, "utf8"));
  return knownHostKey(texts.join("\n"), alias ?? host, alias ? 22 : port);
}

/** The best key that a known_hosts file has for a host, as `type base64`. */
export function knownHostKey(knownHosts: string, host: string, port: number): string | undefined {
  const name = port === 22 ? host : `[${host}]:${port}`;
  const lines = knownHosts.split("\n").map((line) => line.trim().split(/\s+/));
  const revoked = new Set(
    lines.filter(([marker]) => marker === "@revoked").map((fields) => fields[3]),
  );
  const entries = lines.filter(
    ([hosts = "", , key]) => !revoked.has(key) && namesHost(hosts, name),
  );
  return bestHostKey(entries.map((fields) => fields.slice(1, 3).join(" ")));
}

/** Of keys as `type base64`. */
export function bestHostKey(keys: readonly string[]): string | undefined {
  return keyTypes.flatMap((type) => keys.filter((key) => key.startsWith(`${type} `)))[0];
}

function namesHost(field: string, name: string): boolean {
  if (/^[#@]/.test(field)) return false;
  if (field.startsWith("|1|")) {
    const [, , salt = "", hash] = field.split("|");
    return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
  }
  const matching = field
    .split(",")
    .filter((pattern) => wildcard(pattern.replace(/^!/, "")).test(name));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}

function wildcard(pattern: string): RegExp {
  const source = pattern
    .replace(/[^\w*?]/g, "\\$&")
    .replaceAll("*", ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`, "i");
}
