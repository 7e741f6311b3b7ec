import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statfsSync, writeFileSync } from "node:fs";
import { hostname, uptime, userInfo } from "node:os";
import { join } from "node:path";
import { lockNoteOf, whenUnlocked } from "../../../../dist/automation/engine/locks.js";
import { checkout, folderWith } from "../../../support/files.mjs";

const lockedBy = (pid, { host = hostname(), time = Date.now() } = {}) =>
  new Error(
    `error: the stack is currently locked by 1 lock(s).\n  file:///s/.pulumi/locks/a.json: created by ${userInfo().username}@${host} (pid ${pid}) at ${new Date(time).toISOString().replace(/\..*/, "Z")}`,
  );

const machine = () => ({ home: folderWith(), backend: { env: { PULUMI_BACKEND_URL: "s3://b" } } });

/** Each attempt fails with the next of `errors`, and succeeds once they have run out. */
async function run(errors, { stack = "farm", ...context } = {}) {
  let unlocks = 0;
  const attempt = async () => {
    if (errors.length > 0) throw errors.shift();
  };
  const unlock = async () => void unlocks++;
  const outcome = await whenUnlocked(
    { ...machine(), lockTimeout: 0, report() {}, ...context },
    stack,
    {
      attempt,
      unlock,
    },
  ).catch((error) => error);
  return { outcome, unlocks };
}

/** Runs an engine under the supervisor, and kills it once it has printed `words`. */
async function killedEngine(here, words = "Updating (farm):") {
  const orders = JSON.stringify({ isUpdate: true, lockNote: lockNoteOf(here, "farm").file });
  const time = Date.now();
  const engine = ["sh", "-c", 'echo "$0 $$"; exec sleep 60', words];
  const supervisor = spawn(
    process.execPath,
    [join(checkout, "dist/automation/engine/supervisor.js"), orders, ...engine],
    { cwd: folderWith() },
  );
  const pid = Number(/\d+/.exec(await once(supervisor.stdout, "data"))[0]);
  process.kill(pid, "SIGKILL");
  await once(supervisor, "exit");
  const { heldAt } = words.startsWith("Updating") ? noteOf(here) : { heldAt: time };
  return { pid, lock: lockedBy(pid, { time: heldAt }) };
}

const noteOf = (here) => JSON.parse(readFileSync(lockNoteOf(here, "farm").file));
const editNote = (here, changes) =>
  writeFileSync(lockNoteOf(here, "farm").file, JSON.stringify({ ...noteOf(here), ...changes }));

async function assertLeft(lock, context) {
  const { outcome, unlocks } = await run([lock, lock], context);
  assert.deepEqual([outcome?.code, unlocks], ["busy", 0]);
}

describe("a stack's lock", () => {
  const dead = spawnSync("true").pid;
  let here;
  beforeEach(() => (here = machine()));

  it("is cleared when it outlives an engine that this machine saw take it", async () => {
    const { lock } = await killedEngine(here);
    assert.deepEqual(await run([lock, lock], here), { outcome: undefined, unlocks: 1 });
  });

  it("is left to another machine with the same host name and user", () =>
    assertLeft(lockedBy(dead), here));

  it("is left to such a machine whose engine has the pid of one that died here", async () => {
    const { pid } = await killedEngine(here);
    for (const time of [Date.now() - 60_000, Date.now() + 2000])
      await assertLeft(lockedBy(pid, { time }), here);
  });

  it("is left if the engine that died here had not got it", async () =>
    assertLeft((await killedEngine(here, "starting")).lock, here));

  it("is left to a container or a running machine that shares the home folder", async () => {
    for (const other of [{ pidNamespace: "pid:[1]" }, { bootId: "another" }]) {
      const { lock } = await killedEngine(here);
      editNote(here, other);
      await assertLeft(lock, here);
    }
  });

  it("is cleared after a restart, even if another process has its pid by then", async function () {
    // Only a note on a local disk proves that, so this needs the temp folder on ext4.
    if (statfsSync(here.home).type !== 0xef53) this.skip();
    await killedEngine(here);
    const time = Date.now() - uptime() * 1000 - 60_000;
    editNote(here, { bootId: "earlier", pid: process.pid, startedAt: time, heldAt: time });
    const lock = lockedBy(process.pid, { time });
    assert.equal((await run([lock, lock], here)).unlocks, 1);
  });

  it("is left while the engine runs", async () => {
    const time = Date.now();
    lockNoteOf(here, "farm").write(process.pid, time);
    await assertLeft(lockedBy(process.pid, { time }), here);
  });

  it("is left alone when its holder has only just finished, and another has taken it", async () => {
    const { lock } = await killedEngine(here);
    const { outcome, unlocks } = await run([lock, lockedBy(process.pid)], here);
    assert.deepEqual([outcome.code, unlocks], ["busy", 0]);
  });

  it("is cleared by one of the callers that find it stale", async () => {
    const { lock } = await killedEngine(here);
    const callers = [0, 1, 2].map(() => run([lock, lock], here));
    assert.deepEqual((await Promise.all(callers)).map(({ unlocks }) => unlocks).sort(), [0, 0, 1]);
  });

  it("is never cleared for another machine, whose holder the error names", async () => {
    const { outcome, unlocks } = await run(
      [0, 1].map(() => lockedBy(dead, { host: "elsewhere" })),
      { stack: "farm.manifests.web" },
    );
    assert.equal(unlocks, 0);
    assert.match(
      outcome.message,
      new RegExp(`@elsewhere \\(pid ${dead}, since 20.*unlock --cluster farm"`),
    );
  });

  it("is waited for on Pulumi Cloud too, until the call is aborted", async () => {
    const conflict = new Error("error: [409] Conflict: Another update is currently in progress.");
    const { outcome } = await run([conflict], { lockTimeout: 60, signal: AbortSignal.abort() });
    assert.equal(outcome.name, "AbortError");
  });
});
