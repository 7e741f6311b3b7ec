import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import ssh2 from "ssh2";
import { keyPairFrom, publicKeyOf } from "../../../../dist/core/ssh/keys.js";

describe("SSH keys", () => {
  it("are generated alike from one secret, and sign what their public half verifies", () => {
    const { privateKey, publicKey } = keyPairFrom("secret");
    assert.deepEqual(keyPairFrom("secret"), { privateKey, publicKey });
    assert.notEqual(keyPairFrom("other").publicKey, publicKey);
    const signature = ssh2.utils.parseKey(privateKey).sign("data");
    assert.equal(ssh2.utils.parseKey(publicKey).verify("data", signature), true);
  });

  for (const [type, options, prefix] of [
    ["rsa", { modulusLength: 2048 }, "ssh-rsa"],
    ["ec", { namedCurve: "P-256" }, "ecdsa-sha2-nistp256"],
    ["ed25519", {}, "ssh-ed25519"],
  ]) {
    it(`give their public half from PKCS #8: ${type}`, () => {
      const pair = generateKeyPairSync(type, options);
      const line = publicKeyOf(pair.privateKey.export({ type: "pkcs8", format: "pem" }), undefined);
      assert.equal(line.split(" ")[0], prefix);
      assert.equal(
        ssh2.utils.parseKey(line).getPublicPEM().trim(),
        pair.publicKey.export({ type: "spki", format: "pem" }).trim(),
      );
    });
  }

  it("need the right passphrase", () => {
    const pair = ssh2.utils.generateKeyPairSync("ecdsa", {
      bits: 256,
      passphrase: "right",
      cipher: "aes256-ctr",
      rounds: 1,
    });
    assert.equal(publicKeyOf(pair.private, "right"), pair.public.trim());
    assert.equal(publicKeyOf(pair.private, "wrong"), undefined);
  });
});
