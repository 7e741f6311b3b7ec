import assert from "node:assert/strict";
import { scriptCommand } from "../../../../dist/core/host/script.js";
import { explainFailure } from "../../../../dist/core/ssh/advice.js";

const failure = (output) =>
  `Process exited with status 1: running ${JSON.stringify(scriptCommand("start"))}:\n${output}\n`;

describe("a script's failure", () => {
  it("is given in the script's own words", () =>
    assert.equal(explainFailure("node a", failure("k3span: node a: no.")), "node a: no."));

  it("names a dropped connection, however it ended", () => {
    for (const cause of [
      "EOF",
      "read ECONNRESET",
      "write EPIPE",
      "read tcp: connection reset by peer",
    ])
      assert.match(explainFailure("node a", cause), /^node a: the SSH connection dropped/);
  });

  it("names a full disk, and leaves the command line out", () =>
    assert.equal(
      explainFailure("node a", failure("install: No space left on device")),
      "node a: its disk is full. Make room, and run the same command again.\n" +
        "  (Process exited with status 1: install: No space left on device)",
    ));
});
