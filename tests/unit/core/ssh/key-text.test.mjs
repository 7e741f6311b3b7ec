import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { usableKey } from "../../../../dist/core/ssh/key-text.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";

describe("a private key's text", () => {
  const key = keyPairFrom("key").privateKey;
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const pem = (type, options) => privateKey.export({ type, format: "pem", ...options });
  const locked = { cipher: "aes-128-cbc", passphrase: "right" };

  it("is the same key however it was saved or pasted", () => {
    for (const text of [
      `\ufeff${key.replaceAll("\n", "\r\n")}`,
      key.trim(),
      key.replaceAll("\n", "\\n"),
      key.replace(/^/gm, "    "),
      `-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n${key}`,
    ])
      assert.equal(usableKey(text, undefined).key, key);
  });

  it("keeps a passphrase only where it is needed", () => {
    const encrypted = pem("sec1", locked);
    assert.deepEqual(usableKey(encrypted, "right"), { key: encrypted, passphrase: "right" });
    assert.deepEqual(usableKey(key, "needless"), { key, passphrase: undefined });
  });

  it("is decrypted from PKCS #8, which Pulumi cannot do", () => {
    const encrypted = pem("pkcs8", locked);
    assert.deepEqual(usableKey(encrypted, "right"), { key: pem("pkcs8"), passphrase: undefined });
    for (const passphrase of ["wrong", undefined])
      assert.throws(() => usableKey(encrypted, passphrase), /Set the right passphrase/);
  });

  it("is refused when it is PuTTY's, or cut short", () => {
    assert.throws(() => usableKey("PuTTY-User-Key-File-3: ssh-ed25519", undefined), /puttygen/);
    assert.throws(() => usableKey(key.slice(0, 200), undefined), /not a private key/);
  });
});
