import { createHash, createPrivateKey, createPublicKey } from "node:crypto";
import type * as ssh2 from "ssh2";
import { fields, uint32 } from "./wire";

export interface KeyPair {
  /** In OpenSSH's format. */
  readonly privateKey: string;
  /** An authorized_keys line. */
  readonly publicKey: string;
}

/** Decrypting a key is slow by design, and many nodes share one. */
const publicKeys = new Map<string, string | undefined>();

/** A private key's authorized_keys line; undefined when the key cannot be read. */
export function publicKeyOf(
  privateKey: string,
  passphrase: string | undefined,
): string | undefined {
  const id = `${passphrase}\n${privateKey}`;
  if (!publicKeys.has(id)) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only clusters on clouds pay for loading it
    const key = (require("ssh2") as typeof ssh2).utils.parseKey(
      readableKey(privateKey),
      passphrase,
    );
    publicKeys.set(
      id,
      key instanceof Error ? undefined : `${key.type} ${key.getPublicSSH().toString("base64")}`,
    );
  }
  return publicKeys.get(id);
}

/** OpenStack and openssl hand out PKCS #8, which the command provider reads and ssh2 does not. */
export function readableKey(text: string): string {
  if (!text.includes("BEGIN PRIVATE KEY")) return text;
  try {
    const key = createPrivateKey(text);
    if (key.asymmetricKeyType === "ed25519")
      return ed25519Pair(Buffer.from(key.export({ format: "jwk" }).d ?? "", "base64url"))
        .privateKey;
    return key
      .export({ type: key.asymmetricKeyType === "rsa" ? "pkcs1" : "sec1", format: "pem" })
      .toString();
  } catch {
    return text;
  }
}

/** The same secret always gives the same pair, so state holds the secret alone. */
export function keyPairFrom(secret: string): KeyPair {
  return ed25519Pair(createHash("sha256").update(`ssh key\n${secret}`).digest());
}

/** Libraries put a random check number in the file, which would make every update a change. */
function ed25519Pair(seed: Buffer): KeyPair {
  const pkcs8 = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), seed]);
  const key = createPublicKey(createPrivateKey({ key: pkcs8, format: "der", type: "pkcs8" }));
  const point = key.export({ format: "der", type: "spki" }).subarray(-32);
  const publicPart = fields("ssh-ed25519", point);
  const padding = Buffer.of(1, 2, 3, 4, 5);
  const privatePart = Buffer.concat([
    uint32(0),
    uint32(0),
    publicPart,
    fields(Buffer.concat([seed, point]), ""),
    padding,
  ]);
  const file = Buffer.concat([
    Buffer.from("openssh-key-v1\0"),
    fields("none", "none", ""),
    uint32(1),
    fields(publicPart, privatePart),
  ]);
  const lines = file.toString("base64").match(/.{1,70}/g) ?? [];
  return {
    privateKey: [
      "-----BEGIN OPENSSH PRIVATE KEY-----",
      ...lines,
      "-----END OPENSSH PRIVATE KEY-----",
      "",
    ].join("\n"),
    publicKey: `ssh-ed25519 ${publicPart.toString("base64")}`,
  };
}
