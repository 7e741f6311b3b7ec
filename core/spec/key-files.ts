import { messageOf, type Problem } from "../errors";
import { resolveUserPath } from "../paths";
import { mapValues, withoutUndefined } from "../objects";
import { isEncryptedKey, usableKey } from "../ssh/key-text";
import { readText } from "../text-file";
import type { Spec, SshSpec } from "./schema";

/** Replaces each `keyPath` and `keyEnv` by the key itself, so that the spec needs no local file from here on. */
export function inlineKeys(
  spec: Spec,
  baseDir: string,
  keysLater = false,
): { spec: Spec; problems: Problem[] } {
  const problems: Problem[] = [];

  function inlineKey<T extends Pick<SshSpec, "key" | "keyPath" | "keyEnv" | "passphrase">>(
    given: T,
    path: string,
  ): T {
    const { key, keyPath, keyEnv } = given;
    try {
      if ([key, keyPath, keyEnv].filter(Boolean).length > 1)
        throw new Error(`give key or keyPath${keyEnv ? " or keyEnv" : ""}, not both`);
      const fromEnv = keyEnv && readKeyVariable(keyEnv);
      const text = keyPath ? readKeyFile(resolveUserPath(baseDir, keyPath)) : (fromEnv ?? key);
      if (keysLater && keyPath && text && (isEncryptedKey(text) || /^\S+ AAAA/.test(text)))
        return given;
      return withoutUndefined({
        ...given,
        keyPath: undefined,
        keyEnv: undefined,
        ...(text ? usableKey(text, given.passphrase) : {}),
      });
    } catch (error) {
      const field = keyPath ? "keyPath" : keyEnv ? "keyEnv" : "key";
      problems.push({ path: `${path}.${field}`, message: messageOf(error) });
      return given;
    }
  }

  function inline<T extends { ssh?: SshSpec | undefined }>(holder: T, prefix: string): T {
    if (!holder.ssh) return holder;
    const { jump } = holder.ssh;
    const ssh = { ...holder.ssh, jump: jump && inlineKey(jump, `${prefix}ssh.jump`) };
    return { ...holder, ssh: inlineKey(ssh, `${prefix}ssh`) };
  }

  const withDefaults = inline(spec, "");
  const nodes = spec.nodes && mapValues(spec.nodes, (node, name) => inline(node, `nodes.${name}.`));
  const pools = spec.pools && mapValues(spec.pools, (pool, name) => inline(pool, `pools.${name}.`));
  const join = spec.join && inline(spec.join, "join.");
  return { spec: withoutUndefined({ ...withDefaults, nodes, pools, join }), problems };
}

function readKeyFile(file: string): string {
  // The file system's error would repeat the "path".
  if (file.includes("PRIVATE KEY")) throw new Error("holds a key, not a path; use ssh.key");
  return readText(file);
}

function readKeyVariable(name: string): string {
  if (!/^\w+$/.test(name)) throw new Error("expected the name of an environment variable");
  const key = process.env[name];
  if (!key) throw new Error(`the environment variable ${name} is not set`);
  return key;
}
