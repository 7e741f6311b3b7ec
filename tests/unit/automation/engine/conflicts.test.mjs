import assert from "node:assert/strict";
import { retryOnConflict } from "../../../../dist/automation/engine/conflicts.js";

const conflict =
  'Operation cannot be fulfilled on customresourcedefinitions.apiextensions.k8s.io "a": the object has been modified';

/** Fails with each of `messages` in turn, and then gives the number of tries. */
function failingWith(...messages) {
  let tries = 0;
  return async () => {
    if (tries++ < messages.length) throw new Error(messages[tries - 1]);
    return tries;
  };
}

describe("an update that meets another writer", () => {
  it("is tried four times", async () => {
    assert.equal(await retryOnConflict(failingWith(conflict, conflict, conflict)), 4);
    await assert.rejects(retryOnConflict(failingWith(...Array(4).fill(conflict))), /modified/);
  });

  it("is not repeated for any other failure", () =>
    assert.rejects(retryOnConflict(failingWith(conflict, "forbidden")), /forbidden/));
});
