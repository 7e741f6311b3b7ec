// A `keyPath` that `ssh -i` would not sign with by itself: one that is encrypted, public or missing, or has a certificate.
import { existsSync } from "node:fs";
import { mapValues, withoutUndefined } from "../objects";
import { resolveUserPath } from "../paths";
import type { NodeSpec, Spec, SshSpec } from "../spec/schema";
import { agentKeys, preferAgentKey } from "../ssh/agent";
import {
  certificateAdvice,
  fileCredential,
  lockedKeyError,
  type Passphrases,
  readIdentityFile,
} from "../ssh/identity-files";
import { isEncryptedKey, isOpenKey, usableKey } from "../ssh/key-text";

export interface KeySources {
  /** Where a relative `keyPath` starts. */
  readonly baseDir: string;
  readonly env: NodeJS.ProcessEnv;
  readonly passphrases: Passphrases;
  readonly warn: (message: string) => void;
}

type KeyHolder = Pick<SshSpec, "key" | "keyPath" | "keyEnv" | "passphrase" | "agentKey">;

interface Login {
  readonly ssh?: SshSpec | undefined;
}

/**
 * Puts the agent's copy, a passphrase or the stored key with each such key.
 * @param stored the running cluster's spec. What it has settled holds, so that no one is asked twice.
 */
export async function withKeysUnlocked(
  spec: Spec,
  stored: Spec | undefined,
  sources: KeySources,
): Promise<Spec> {
  const { baseDir, env, passphrases } = sources;
  const inAgent = (await agentKeys(env.SSH_AUTH_SOCK)).map(({ publicKey }) => publicKey);
  const known = keyHoldersIn(stored ?? {});
  const settled = new Map<string, KeyHolder>();

  function settle(file: string): KeyHolder {
    const identity = readIdentityFile(file);
    const { text, publicKey, certificate } = identity;
    if (isOpenKey(text) && !certificate) return {};
    const held = [certificate, publicKey].find(
      (key) => key && (inAgent.includes(key) || known.some(({ agentKey }) => agentKey === key)),
    );
    const storedKey = known.find(({ key }) => key !== undefined && key === storedForm(text));
    if (storedKey) return { passphrase: storedKey.passphrase };
    if (held) return { keyPath: undefined, agentKey: held };
    if (certificate) sources.warn(certificateAdvice(file));
    // Whatever else is wrong with it, the spec's own check tells.
    if (!isEncryptedKey(text)) return {};
    if (!fileCredential(identity, passphrases[file])) throw lockedKeyError(file);
    return { passphrase: passphrases[file] };
  }

  const missing = new Set<string>();

  /** @param was what the stored spec has in the same place */
  function unlocked<T extends KeyHolder>(holder: T, was: KeyHolder = {}): T {
    if (!holder.keyPath || holder.keyPath.includes("\n")) return holder;
    const file = resolveUserPath(baseDir, holder.keyPath);
    if (!holder.passphrase && !settled.has(file)) settled.set(file, settle(file));
    const found = withoutUndefined({ ...holder, ...(holder.passphrase ? {} : settled.get(file)) });
    const isMissing = found.keyPath && !found.key && !found.keyEnv && !existsSync(file);
    if (!isMissing || !(was.key ?? was.agentKey)) return found;
    missing.add(file);
    const { key, passphrase, agentKey } = was;
    return withoutUndefined({ ...found, keyPath: undefined, key, passphrase, agentKey });
  }

  function within<T extends Login>(owner: T, was: Login | undefined): T {
    const { ssh } = owner;
    if (!ssh) return owner;
    const jump = ssh.jump && { jump: unlocked(ssh.jump, was?.ssh?.jump || undefined) };
    return { ...owner, ssh: unlocked({ ...ssh, ...jump }, was?.ssh) };
  }

  const result = withoutUndefined({
    ...within(spec, stored),
    nodes:
      spec.nodes && mapValues(spec.nodes, (it, name) => within(it, storedNode(stored, name, it))),
    join: spec.join && within(spec.join, stored?.join),
    pools: spec.pools && mapValues(spec.pools, (it, name) => within(it, stored?.pools?.[name])),
  });
  for (const file of missing)
    sources.warn(`The key ${file} is missing, so the one that the cluster's state has is used.`);
  preferAgentKeysOf(result);
  return result;
}

/** A group is stored as its members. */
function storedNode(stored: Spec | undefined, name: string, node: NodeSpec): NodeSpec | undefined {
  const { count, without = [] } = node as { count?: number; without?: string[] };
  const members = Array.from({ length: count ?? 0 }, (_, index) => `${name}-${index}`);
  const names = count === undefined ? [name] : members.filter((it) => !without.includes(it));
  return names.map((it) => stored?.nodes?.[it]).find(Boolean);
}

function storedForm(text: string): string | undefined {
  try {
    return usableKey(text, "").key;
  } catch {
    return undefined;
  }
}

export function preferAgentKeysOf(spec: Spec): void {
  for (const { agentKey } of keyHoldersIn(spec)) if (agentKey) preferAgentKey(agentKey);
}

/** Every part of a spec that may name a key. */
function keyHoldersIn(spec: Spec): KeyHolder[] {
  const nodes = Object.values(spec.nodes ?? {});
  const logins = [
    ...[spec, spec.join, ...Object.values(spec.pools ?? {})].map((owner) => owner?.ssh),
    ...nodes.flatMap((node) => [node.ssh, node.foundSsh]),
  ];
  return logins.flatMap((ssh) => [ssh ?? [], ssh?.jump ?? []].flat());
}
