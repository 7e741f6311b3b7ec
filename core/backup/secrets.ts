// What is encrypted in k3s's datastore: its bootstrap data, and perhaps the Secrets.
import { createDecipheriv, pbkdf2Sync } from "node:crypto";
import { fieldOf } from "../objects";

/** k3s's shared files by its own names for them, such as `ServerCA` and `EncryptionConfig`. */
export type BootstrapData = Readonly<Record<string, unknown>>;

const encryptedPrefix = "k8s:enc:";
/** Enough for the provider's and the key's names, an initialisation vector and one block. */
const sampleSize = 160;

/** Undefined when it was encrypted with another token. */
export function openBootstrap(stored: string, token: string): BootstrapData | undefined {
  const [salt = "", encoded = ""] = stored.split(":");
  const sealed = Buffer.from(encoded, "base64");
  const key = pbkdf2Sync(token, salt, 4096, 32, "sha1");
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, 12));
    decipher.setAuthTag(sealed.subarray(-16));
    const plain = Buffer.concat([decipher.update(sealed.subarray(12, -16)), decipher.final()]);
    return JSON.parse(plain.toString()) as BootstrapData;
  } catch {
    return undefined;
  }
}

/** The start of a stored Secret, if it is encrypted. */
export function encryptedSample(value: Buffer): Buffer | undefined {
  const isEncrypted = value.toString("latin1", 0, encryptedPrefix.length) === encryptedPrefix;
  return isEncrypted ? Buffer.from(value.subarray(0, sampleSize)) : undefined;
}

/** A row of SQLite's has a few numbers between a key and its value. */
const encryptedRow = /\/registry\/secrets\/[a-z0-9./-]{3,320}[^]{0,48}?(k8s:enc:[^]{152})/;

/** Searches a database's files for a sample, and counts their bytes. */
export async function scanForEncryptedSecret(
  content: AsyncIterable<Buffer>,
): Promise<{ sample: Buffer | undefined; bytes: number }> {
  let [recent, bytes] = ["", 0];
  let found: string | undefined;
  for await (const chunk of content) {
    bytes += chunk.length;
    recent = recent.slice(-1024) + chunk.toString("latin1");
    found ??= encryptedRow.exec(recent)?.[1];
  }
  return { sample: found === undefined ? undefined : Buffer.from(found, "latin1"), bytes };
}

/** Whether an encryption-config.json has the sample's key. Of secretbox keys, only the name is compared. */
export function opensSecret(encryptionConfig: string, sample: Buffer): boolean {
  const text = sample.toString("latin1");
  const provider = text.split(":")[2] ?? "";
  return keysOf(encryptionConfig, provider).some((key) => {
    const prefix = `${encryptedPrefix}${provider}:v1:${key.name}:`;
    if (!text.startsWith(prefix)) return false;
    if (provider !== "aescbc") return true;
    const [vector, block] = [0, 16].map((at) =>
      sample.subarray(prefix.length + at).subarray(0, 16),
    );
    const secret = Buffer.from(key.secret, "base64");
    const decipher = createDecipheriv("aes-256-cbc", secret, vector as Buffer).setAutoPadding(
      false,
    );
    return decipher.update(block as Buffer).toString("latin1", 0, 4) === "k8s\0";
  });
}

function keysOf(encryptionConfig: string, provider: string): { name: string; secret: string }[] {
  const providers = fieldOf<unknown[]>(JSON.parse(encryptionConfig), "resources", 0, "providers");
  return (providers ?? []).flatMap(
    (entry) => fieldOf<{ name: string; secret: string }[]>(entry, provider, "keys") ?? [],
  );
}
