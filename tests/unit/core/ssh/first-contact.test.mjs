import assert from "node:assert/strict";
import { once } from "node:events";
import ssh2 from "ssh2";
import { firstHostKey } from "../../../../dist/core/ssh/first-contact.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";

describe("firstHostKey", () => {
  it("learns the key that a server presents, and does not try to log in", async () => {
    const { privateKey, publicKey } = keyPairFrom("host");
    const logins = [];
    const server = new ssh2.Server({ hostKeys: [privateKey] }, (client) => {
      client.on("authentication", ({ method }) => logins.push(method)).on("error", () => undefined);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const key = await firstHostKey({
      node: "a",
      host: "127.0.0.1",
      port: server.address().port,
      isNew: true,
    });
    await new Promise((closed) => server.close(closed));
    assert.deepEqual([key, logins], [publicKey, []]);
  });
});
