// Whether a cluster's Secrets are encrypted in its datastore, which is decided once, at its founding.
import { shortDigest } from "../objects";
import type { ClusterMemory } from "../state/cluster-state";
import type { K3sConfig, Spec } from "../spec/schema";

const key = "secrets-encryption";

/** Undefined when the config leaves the choice to k3span. Null drops the key, and so means no. */
export function encryptionIn(config: K3sConfig | undefined): boolean | undefined {
  return config?.[key] === undefined ? undefined : String(config[key]) === "true";
}

/** What the master's config asks for, or else the cluster's. */
export function requestedEncryption(spec: Spec): boolean | undefined {
  const master = Object.values(spec.nodes ?? {}).find(({ role }) => role === "master");
  return encryptionIn(master?.config) ?? encryptionIn(spec.k3s?.config);
}

/** A record that does not say has only the digest of the user's key. */
export function encryptsSecrets({ secretsEncryption, shared }: ClusterMemory): boolean {
  return secretsEncryption ?? shared[`k3s.config.${key}`] === shortDigest("true");
}
