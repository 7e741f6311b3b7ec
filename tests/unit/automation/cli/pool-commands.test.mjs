import assert from "node:assert/strict";
import { decisionLine } from "../../../../dist/automation/cli/pool-commands.js";

describe("a decision as text", () => {
  const decision = { time: "2030-01-01T00:00:00Z", pool: "burst", node: "burst-0", reason: "why" };

  it("says what is done, or would be in a dry run", () =>
    assert.deepEqual(
      [false, true].map((dryRun) => decisionLine({ ...decision, action: "grow" }, dryRun)),
      [
        "2030-01-01T00:00:00Z add burst-0 to burst: why",
        "2030-01-01T00:00:00Z would add burst-0 to burst: why",
      ],
    ));

  it("names five of many pods", () => {
    const line = decisionLine({ ...decision, action: "unplaced", pods: [..."abcdefg"] }, false);
    assert.equal(line, "2030-01-01T00:00:00Z add nothing for a, b, c, d, e and 2 more: why");
  });
});
