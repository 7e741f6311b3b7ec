import assert from "node:assert/strict";
import { setImmediate as tick } from "node:timers/promises";
import { throttled } from "../../../../dist/core/host/throttle.js";

async function mostAtOnce(jumpHosts) {
  let [running, most] = [0, 0];
  const work = async () => {
    most = Math.max(most, ++running);
    await tick();
    running--;
  };
  await Promise.all(
    jumpHosts.flatMap((it) => Array.from({ length: 20 }, () => throttled(it, work))),
  );
  return most;
}

describe("throttled", () => {
  it("lets eight through each jump host, and holds up no direct connection", async () => {
    assert.equal(await mostAtOnce([{ host: "a" }, { host: "a", port: 22 }]), 8);
    assert.equal(await mostAtOnce([{ host: "a" }, { host: "b" }]), 16);
    assert.equal(await mostAtOnce([undefined]), 20);
  });
});
