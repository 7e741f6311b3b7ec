import assert from "node:assert/strict";
import { engineError } from "../../../../dist/automation/engine/failures.js";
import { explainFailure } from "../../../../dist/core/ssh/advice.js";

describe("the text of a failure", () => {
  it("is a script's own words, without the command line around them", () => {
    const raw =
      'Process exited with status 1: running "sh -c …":\nWelcome\nk3span: node barn: sudo refused.\n';
    assert.equal(explainFailure("node barn", raw), "node barn: sudo refused.");
  });

  it("says what to do about SSH", () => {
    for (const [raw, advice] of [
      [
        "after 4 failed attempts: ssh: handshake failed: ssh: host key mismatch",
        /not the pinned one/,
      ],
      ["ssh: unable to authenticate, attempted methods [none]", /refused the login/],
      ["dial tcp 198.51.100.2:22: connect: connection refused", /does not answer/],
    ])
      assert.match(explainFailure("node barn", raw), advice);
  });

  it("keeps Pulumi's cause and drops its passwords", () => {
    const output =
      "code: -2\n stderr: Command failed\nerror: cannot open postgres://pat:p@ss@db/x as hunter2\n err?: again";
    const { code, message } = engineError(new Error(output), ["hunter2"]);
    assert.deepEqual(
      [code, message],
      ["engine", "Pulumi failed: cannot open postgres://pat:[secret]@db/x as [secret]"],
    );
  });
});
