import { readFileSync } from "node:fs";
import { messageOf, type Problem } from "../errors";
import { resolveUserPath } from "../paths";
import { mapValues, withoutUndefined } from "../records";
import type { Spec, SshSpec } from "./schema";

/** Replaces each `keyPath` by the key itself, so that the spec needs no local file from here on. */
export function inlineKeys(spec: Spec, baseDir: string): { spec: Spec; problems: Problem[] } {
  const problems: Problem[] = [];

  function inline<T extends { ssh?: SshSpec | undefined }>(holder: T, prefix: string): T {
    if (!holder.ssh) return holder;
    const { keyPath, ...ssh } = holder.ssh;
    try {
      if (keyPath && ssh.key) throw new Error("give key or keyPath, not both");
      const text = keyPath ? readKeyFile(resolveUserPath(baseDir, keyPath)) : ssh.key;
      return { ...holder, ssh: withoutUndefined({ ...ssh, key: text && cleanKey(text) }) };
    } catch (error) {
      problems.push({
        path: `${prefix}ssh.${keyPath ? "keyPath" : "key"}`,
        message: messageOf(error),
      });
      return holder;
    }
  }

  const withDefaults = inline(spec, "");
  const nodes = spec.nodes && mapValues(spec.nodes, (node, name) => inline(node, `nodes.${name}.`));
  return { spec: withoutUndefined({ ...withDefaults, nodes }), problems };
}

function readKeyFile(file: string): string {
  // The file system's error would repeat the "path".
  if (file.includes("PRIVATE KEY")) throw new Error("holds a key, not a path; use ssh.key");
  return readFileSync(file, "utf8");
}

function cleanKey(text: string): string {
  if (!/-----BEGIN [A-Z ]*PRIVATE KEY-----/.test(text)) {
    throw new Error(
      "is not a private key in OpenSSH or PEM format (a .pub file is the public half)",
    );
  }
  return `${text.trim().replaceAll("\r\n", "\n")}\n`;
}
