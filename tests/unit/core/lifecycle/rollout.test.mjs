import assert from "node:assert/strict";
import { setImmediate as settle } from "node:timers/promises";
import { Rollout } from "../../../../dist/core/lifecycle/rollout.js";

/** Gives a function that ends the slots named, and tells which have begun by then. */
function rolloutOf(options, nodes) {
  const rollout = new Rollout({ maxUnavailable: 1, ...options });
  const begun = [];
  const slots = nodes.map((node, index) => {
    const slot = String(node).endsWith("server")
      ? rollout.serverSlot(Promise.resolve(node === "new server"))
      : rollout.workerSlot(Promise.resolve(node));
    slot.begins.then(() => begun.push(index));
    return slot;
  });
  return async (...ending) => {
    for (const index of ending) slots[index].end();
    await settle();
    return begun.toSorted().join("");
  };
}

describe("Rollout", () => {
  it("takes servers one at a time, then workers maxUnavailable at a time", async () => {
    const nodes = ["server", "server", "rolling", "rolling", "rolling"];
    const afterEnding = rolloutOf({ maxUnavailable: 2 }, nodes);
    assert.equal(await afterEnding(), "0");
    assert.equal(await afterEnding(0), "01");
    assert.equal(await afterEnding(1), "0123");
    assert.equal(await afterEnding(3), "01234");
  });

  for (const [maxUnavailable, begun] of [
    ["50%", "012"],
    ["1%", "0"],
    ["100%", "0123456"],
  ]) {
    it(`rounds ${maxUnavailable} of seven workers to ${begun.length}`, async () => {
      assert.equal(await rolloutOf({ maxUnavailable }, Array(7).fill("rolling"))(), begun);
    });
  }

  it("starts a new worker after the running servers, and beside one that joins", async () => {
    const afterEnding = rolloutOf({}, ["server", "server", "new server", "joining", "rolling"]);
    assert.equal(await afterEnding(0), "01");
    assert.equal(await afterEnding(1), "0123");
    assert.equal(await afterEnding(2), "01234");
  });

  it("gives no lane to a worker that stays as it is", async () => {
    assert.equal(await rolloutOf({}, ["none", "rolling", "none", "rolling"])(), "012");
  });

  it("keeps the workers' order, whichever is ready first", async () => {
    const slow = settle().then(() => "rolling");
    const afterEnding = rolloutOf({}, [slow, "rolling"]);
    await slow;
    assert.equal(await afterEnding(), "0");
  });

  it("holds workers for a server that is declared after them", async () => {
    const afterEnding = rolloutOf({}, ["server", "rolling", "server"]);
    assert.equal(await afterEnding(0), "02");
    assert.equal(await afterEnding(2), "012");
  });

  it("sends one new worker ahead of the others, when asked to", async () => {
    const afterEnding = rolloutOf({ hasCanary: true }, ["joining", "joining", "joining"]);
    assert.equal(await afterEnding(), "0");
    assert.equal(await afterEnding(0), "012");
  });
});
