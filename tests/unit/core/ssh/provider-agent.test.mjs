import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import ssh2 from "ssh2";
import { agentKeys } from "../../../../dist/core/ssh/agent.js";
import { withLogin } from "../../../../dist/core/ssh/connect.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import { withProviderAgent } from "../../../../dist/core/ssh/provider-agent.js";
import { folderWith } from "../../../support/files.mjs";

const pairs = ["a", "b", "c"].map((name) => keyPairFrom(`in the agent: ${name}`));
const parsed = pairs.map(({ privateKey }) => ssh2.utils.parseKey(privateKey));

/** ssh2's own agent, so that both ends do not share a mistake. */
async function startAgent(keys) {
  const env = { SSH_AUTH_SOCK: join(folderWith(), "agent") };
  const server = createServer((socket) => {
    const protocol = new ssh2.AgentProtocol(false);
    protocol.on("identities", (request) => protocol.getIdentitiesReply(request, keys));
    protocol.on("sign", (request, wanted, data) => {
      const key = keys.find((it) => it.getPublicSSH().equals(wanted.getPublicSSH()));
      protocol.signReply(request, key.sign(data));
    });
    socket
      .on("error", () => undefined)
      .pipe(protocol)
      .pipe(socket);
  });
  await once(server.listen(env.SSH_AUTH_SOCK), "listening");
  return { env, stop: () => once(server.close(), "close") };
}

/** Lets in the one key, if its signature holds. */
async function startHost(key) {
  const { privateKey, publicKey: hostKey } = keyPairFrom("host");
  const server = new ssh2.Server({ hostKeys: [privateKey] }, (client) => {
    client.on("error", () => undefined);
    client.on("authentication", (login) => {
      const isKnown = login.key?.data.equals(key.getPublicSSH());
      if (isKnown && (!login.signature || key.verify(login.blob, login.signature) === true))
        login.accept();
      else login.reject();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    login: { host: "127.0.0.1", port: server.address().port, hostKey },
    stop: () => server.close(),
  };
}

describe("the agent that Pulumi is given", () => {
  it("is the user's own while that holds one key, and none once it has gone", async () => {
    const { env, stop } = await startAgent(parsed.slice(0, 1));
    assert.deepEqual(await withProviderAgent(env, async (it) => it), {});
    await stop();
    assert.deepEqual(await withProviderAgent(env, async (it) => it), { SSH_AUTH_SOCK: "" });
  });

  it("lists first the key that a host has let in", async () => {
    const [agent, host] = await Promise.all([startAgent(parsed), startHost(parsed[2])]);
    await withProviderAgent(agent.env, async (env) => {
      const listed = async () => (await agentKeys(env.SSH_AUTH_SOCK)).map((it) => it.publicKey);
      const [a, b, c] = pairs.map(({ publicKey }) => publicKey);
      assert.deepEqual(await listed(), [a, b, c]);
      assert.equal(await withLogin(host.login, { env }, async () => "in"), "in");
      assert.deepEqual(await listed(), [c, a, b]);
    });
    await Promise.all([agent.stop(), host.stop()]);
  });
});
