import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { hostname, userInfo } from "node:os";
import { whenUnlocked } from "../../../../dist/automation/engine/locks.js";
import { folderWith } from "../../../support/files.mjs";

const lockedBy = (pid, host = hostname()) =>
  new Error(
    `error: the stack is currently locked by 1 lock(s).\n  file:///s/.pulumi/locks/a.json: created by ${userInfo().username}@${host} (pid ${pid}) at 2026-01-01T00:00:00Z`,
  );

/** Each attempt fails with the next of `errors`, and succeeds once they have run out. */
async function run(errors, { stack = randomUUID(), ...context } = {}) {
  let unlocks = 0;
  const attempt = async () => {
    if (errors.length > 0) throw errors.shift();
  };
  const unlock = async () => void unlocks++;
  const outcome = await whenUnlocked({ lockTimeout: 0, report() {}, ...context }, stack, {
    attempt,
    unlock,
  }).catch((error) => error);
  return { outcome, unlocks };
}

describe("a stack's lock", () => {
  const dead = spawnSync("true").pid;
  const { TMPDIR } = process.env;
  before(() => (process.env.TMPDIR = folderWith()));
  after(() => (TMPDIR ? (process.env.TMPDIR = TMPDIR) : delete process.env.TMPDIR));

  it("is cleared when it outlives its local holder", async () => {
    assert.deepEqual(await run([lockedBy(dead), lockedBy(dead)]), {
      outcome: undefined,
      unlocks: 1,
    });
  });

  it("is left alone when its holder has only just finished, and another has taken it", async () => {
    const { outcome, unlocks } = await run([lockedBy(dead), lockedBy(process.pid)]);
    assert.deepEqual([outcome.code, unlocks], ["busy", 0]);
  });

  it("is cleared by one of the callers that find it stale", async () => {
    const callers = [0, 1, 2].map(() => run([lockedBy(dead), lockedBy(dead)], { stack: "shared" }));
    assert.deepEqual((await Promise.all(callers)).map(({ unlocks }) => unlocks).sort(), [0, 0, 1]);
  });

  it("is never cleared for another machine, whose holder the error names", async () => {
    const { outcome, unlocks } = await run(
      [0, 1].map(() => lockedBy(dead, "elsewhere")),
      { stack: "farm.manifests.web" },
    );
    assert.equal(unlocks, 0);
    assert.match(
      outcome.message,
      new RegExp(`@elsewhere \\(pid ${dead}, since 2026.*unlock --cluster farm"`),
    );
  });

  it("is waited for on Pulumi Cloud too, until the call is aborted", async () => {
    const conflict = new Error("error: [409] Conflict: Another update is currently in progress.");
    const { outcome } = await run([conflict], { lockTimeout: 60, signal: AbortSignal.abort() });
    assert.equal(outcome.name, "AbortError");
  });
});
