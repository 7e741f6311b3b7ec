import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { firstThatOpens } from "../../../../dist/core/ssh/first-that-opens.js";

/** Each way is `[name, milliseconds until it answers, whether it opens]`. */
async function race(ways, use = (name) => name) {
  const tried = [];
  const used = [];
  const outcome = await firstThatOpens(
    ways,
    undefined,
    async ([name, ms, opens], signal, claim) => {
      tried.push(name);
      await sleep(ms, 0, { signal });
      if (!opens) throw new Error(`${name} is closed`);
      claim();
      used.push(name);
      return use(name);
    },
  ).catch(({ message }) => message);
  return { outcome, tried: tried.join(""), used: used.join("") };
}

describe("several ways to a host", function () {
  this.timeout(10_000);

  it("tries no other once the first opens", async () => {
    assert.deepEqual(
      await race([
        ["a", 5, true],
        ["b", 0, true],
      ]),
      { outcome: "a", tried: "a", used: "a" },
    );
  });

  it("does not wait for a silent one, and uses only the one that opens first", async () => {
    assert.deepEqual(
      await race([
        ["a", 60_000, true],
        ["b", 0, false],
        ["c", 0, true],
      ]),
      { outcome: "c", tried: "abc", used: "c" },
    );
  });

  it("never repeats work that failed on an open way", async () => {
    const fail = () => Promise.reject(new Error("the script failed"));
    assert.deepEqual(
      await race(
        [
          ["a", 0, true],
          ["b", 0, true],
        ],
        fail,
      ),
      { outcome: "the script failed", tried: "a", used: "a" },
    );
  });

  it("fails as the first one did", async () => {
    assert.equal(
      (
        await race([
          ["a", 0, false],
          ["b", 0, false],
        ])
      ).outcome,
      "a is closed",
    );
  });
});
