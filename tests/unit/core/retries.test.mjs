import assert from "node:assert/strict";
import { retryFor } from "../../../dist/core/retries.js";

/** Fails with its count of attempts, until that is `succeedsAt`. */
function attempts(succeedsAt = Infinity) {
  let count = 0;
  return async () => {
    if (++count < succeedsAt) throw new Error(`attempt ${count}`);
    return count;
  };
}

describe("retryFor", () => {
  it("gives the first result", async () => {
    assert.equal(await retryFor({ seconds: 5, pauseMs: 1 }, attempts(3)), 3);
  });

  it("gives the last error once its time is up", async () => {
    await assert.rejects(retryFor({ seconds: 0, pauseMs: 1 }, attempts()), /attempt 1$/);
    await assert.rejects(
      retryFor({ seconds: 0, pauseMs: 1, minAttempts: 2 }, attempts()),
      /attempt 2$/,
    );
  });

  it("stops at an error that will not pass", async () => {
    const isPassing = ({ message }) => message !== "attempt 2";
    await assert.rejects(retryFor({ seconds: 5, pauseMs: 1, isPassing }, attempts()), /attempt 2$/);
  });
});
