import assert from "node:assert/strict";
import { ttlSeconds } from "../../../../../dist/automation/operations/access/users.js";

describe("a token's time to live", () => {
  it("adds up its parts", () =>
    assert.deepEqual(["10m", "1h30m", "2d"].map(ttlSeconds), [600, 5400, 172_800]));

  it("is refused unless all of it is understood", () => {
    for (const ttl of ["", "1.5h", "-8h", "8h ", "1w", "366d"])
      assert.throws(() => ttlSeconds(ttl), { code: "invalid-input" }, ttl);
  });
});
