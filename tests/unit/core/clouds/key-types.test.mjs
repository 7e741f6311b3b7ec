import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { rulesOf } from "../../support/clouds.mjs";

describe("an ECDSA key", () => {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ssh = { key: privateKey.export({ type: "sec1", format: "pem" }) };

  it("is refused for AWS, unless it is that of an existing key pair", () => {
    const { problems, check } = rulesOf("aws", { region: "eu-west-2", instanceType: "t3.medium" });
    assert.match(problems({ ssh })["nodes.main.ssh"], /ecdsa-sha2-nistp256, and aws takes only/);
    assert.ok(check({ ssh, settings: { keyName: "mine" } }).nodes.main);
  });

  it("is taken for Hetzner", () =>
    assert.ok(
      rulesOf("hetzner", { location: "nbg1", serverType: "cpx22" }).check({ ssh }).nodes.main,
    ));
});
