import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { withoutDeadAgent } from "../../../../dist/core/ssh/agent.js";
import { folderWith } from "../../../support/files.mjs";

describe("an SSH agent", () => {
  it("is kept while it answers, and hidden once it has gone", async () => {
    const env = { SSH_AUTH_SOCK: join(folderWith(), "agent") };
    const agent = createServer().listen(env.SSH_AUTH_SOCK);
    await once(agent, "listening");
    assert.deepEqual(await withoutDeadAgent(env), {});
    await once(agent.close(), "close");
    assert.deepEqual(await withoutDeadAgent(env), { SSH_AUTH_SOCK: "" });
  });
});
