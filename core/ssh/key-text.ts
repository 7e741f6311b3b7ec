// Private keys as people keep them.
import { createPrivateKey } from "node:crypto";
import { keyLine, readFields } from "./wire";

export interface PrivateKey {
  readonly key: string;
  readonly passphrase: string | undefined;
}

/** The first bytes of an OpenSSH key whose cipher is "none". */
const openStart = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU";

/** The key alone, in a form that both the command provider and ssh2 read. */
export function usableKey(text: string, passphrase: string | undefined): PrivateKey {
  const key = keyBlock(text);
  if (!key) {
    throw new Error(
      text.startsWith("PuTTY")
        ? "is in PuTTY's format. Convert it: puttygen KEY.ppk -O private-openssh -o KEY"
        : "is not a private key in OpenSSH or PEM format (a .pub file is the public half)",
    );
  }
  // The provider refuses a passphrase that is not needed.
  if (!isEncrypted(key)) return { key, passphrase: undefined };
  if (!key.includes("BEGIN ENCRYPTED")) return { key, passphrase };
  // Neither reads encrypted PKCS #8.
  try {
    const opened = createPrivateKey({ key, passphrase: passphrase ?? "" });
    return {
      key: opened.export({ type: "pkcs8", format: "pem" }).toString(),
      passphrase: undefined,
    };
  } catch {
    throw new Error("is encrypted. Set the right passphrase beside it");
  }
}

/** Whether `text` holds a private key that needs no passphrase. */
export function isOpenKey(text: string): boolean {
  const key = keyBlock(text);
  return key !== undefined && !isEncrypted(key);
}

export function isEncryptedKey(text: string): boolean {
  const key = keyBlock(text);
  return key !== undefined && isEncrypted(key);
}

/** As `type base64`. OpenSSH's format has it in the clear, and the others do not. */
export function publicHalf(text: string): string | undefined {
  const [, body] = /BEGIN OPENSSH PRIVATE KEY-----([^-]*)/.exec(text) ?? [];
  if (!body) return undefined;
  const afterName = Buffer.from(body, "base64").subarray("openssh-key-v1\0".length);
  // The cipher, the key derivation and its options come first, and then the number of keys.
  const skipped = readFields(afterName, 3).reduce((length, field) => length + 4 + field.length, 4);
  return readFields(afterName.subarray(skipped), 1).map(keyLine)[0];
}

/** openssl puts parameters and attributes around a key, and CI variables escape or indent its lines. */
function keyBlock(text: string): string | undefined {
  const block = /-----BEGIN ([A-Z ]*PRIVATE KEY)-----[^]*?-----END \1-----/.exec(text)?.[0];
  const lines = block?.split(/(?:\\r)?\\n|\n/).map((line) => line.trim());
  return lines && `${lines.join("\n")}\n`;
}

function isEncrypted(key: string): boolean {
  return key.includes("BEGIN OPENSSH") ? !key.includes(openStart) : key.includes("ENCRYPTED");
}
