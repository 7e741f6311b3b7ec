import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { knownHostKey } from "../../../../dist/core/ssh/known-hosts.js";

const hashed = (name) =>
  `|1|${btoa("salt")}|${createHmac("sha1", "salt").update(name).digest("base64")}`;
const file = `# a comment
barn,198.51.100.2 ssh-rsa RSA
barn ssh-ed25519 BARN someone@somewhere\r
[barn]:2222 ssh-ed25519 PORT
${hashed("shed")} ecdsa-sha2-nistp256 SHED
*.farm,!gate.farm ssh-ed25519 FARM
@cert-authority silo ssh-ed25519 CA
lost ssh-ed25519 LOST
@revoked * ssh-ed25519 LOST`;

describe("knownHostKey", () => {
  for (const [host, port, key] of [
    ["barn", 22, "ssh-ed25519 BARN"],
    ["198.51.100.2", 22, "ssh-rsa RSA"],
    ["barn", 2222, "ssh-ed25519 PORT"],
    ["shed", 22, "ecdsa-sha2-nistp256 SHED"],
    ["pig.farm", 22, "ssh-ed25519 FARM"],
    ["gate.farm", 22, undefined],
    ["198a51b100c2", 22, undefined],
    ["silo", 22, undefined],
    ["lost", 22, undefined],
  ]) {
    it(`gives ${key ?? "nothing"} for ${host} port ${port}`, () =>
      assert.equal(knownHostKey(file, host, port), key));
  }
});
