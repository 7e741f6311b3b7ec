// A `keyPath` that `ssh -i` would not sign with by itself: one that is encrypted, public, or has a certificate.
import { mapValues, withoutUndefined } from "../objects";
import { resolveUserPath } from "../paths";
import type { Spec, SshSpec } from "../spec/schema";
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

type KeyHolder = Pick<SshSpec, "key" | "keyPath" | "passphrase" | "agentKey">;

/**
 * Puts the agent's copy, or a passphrase, with each such key.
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

  function unlocked<T extends KeyHolder>(holder: T): T {
    if (!holder.keyPath || holder.passphrase || holder.keyPath.includes("\n")) return holder;
    const file = resolveUserPath(baseDir, holder.keyPath);
    if (!settled.has(file)) settled.set(file, settle(file));
    return withoutUndefined({ ...holder, ...settled.get(file) });
  }

  function within<T extends { ssh?: SshSpec | undefined }>(owner: T): T {
    const { ssh } = owner;
    if (!ssh) return owner;
    return { ...owner, ssh: unlocked(ssh.jump ? { ...ssh, jump: unlocked(ssh.jump) } : ssh) };
  }

  const nodes = spec.nodes && mapValues(spec.nodes, within);
  const result = withoutUndefined({ ...within(spec), nodes, join: spec.join && within(spec.join) });
  preferAgentKeysOf(result);
  return result;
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
  const logins = [spec.ssh, spec.join?.ssh, ...nodes.flatMap((node) => [node.ssh, node.foundSsh])];
  return logins.flatMap((ssh) => [ssh ?? [], ssh?.jump ?? []].flat());
}
