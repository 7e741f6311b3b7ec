import assert from "node:assert/strict";
import { setImmediate as settle } from "node:timers/promises";
import { Rollout } from "../../../../dist/core/lifecycle/rollout.js";

describe("Rollout", () => {
  it("sends one new worker ahead of the others, when asked to", async () => {
    const roll = new Rollout(1);
    const turns = [1, 2, 3].map(() => roll.freeTurn(true));
    const begun = [];
    turns.forEach(({ begins }, index) => begins.then(() => begun.push(index)));
    await new Promise(setImmediate);
    assert.deepEqual(begun, [0]);
    turns[0].end();
    await new Promise(setImmediate);
    assert.deepEqual(begun, [0, 1, 2]);
  });

  it("lets a new worker start after the running servers, and beside one that joins", async () => {
    const roll = new Rollout(1);
    const [master, peer] = [roll.turn("master"), roll.turn("ha"), roll.turn("ha", true)];
    const begun = [];
    roll.freeTurn().begins.then(() => begun.push("new"));
    roll.turn("worker").begins.then(() => begun.push("running"));
    master.end();
    await settle();
    assert.deepEqual(begun, []);
    peer.end();
    await settle();
    assert.deepEqual(begun, ["new"]);
  });

  it("takes servers one at a time, then workers maxUnavailable at a time", async () => {
    const roll = new Rollout(2);
    const begun = [];
    const turns = ["master", "ha", "worker", "worker", "worker"].map((role) => roll.turn(role));
    turns.forEach(({ begins }, index) => begins.then(() => begun.push(index)));
    const afterEnding = async (index) => {
      turns[index]?.end();
      await settle();
      return begun.join("");
    };
    assert.equal(await afterEnding(), "0");
    assert.equal(await afterEnding(0), "01");
    assert.equal(await afterEnding(1), "0123");
    assert.equal(await afterEnding(2), "01234");
  });
});
