import assert from "node:assert/strict";
import { K3spanError } from "../../../../dist/core/errors.js";
import { decodeMemory } from "../../../../dist/core/pools/memory.js";
import { localVolume, minutes, onAws, pod, World } from "../../support/pools.mjs";

const twoClouds = () => new World({ first: onAws({ priority: 1, max: 2 }), second: onAws() });
const waiting = (count) => Array.from({ length: count }, (_, it) => pod(`web-${it}`, 3));
const isCordoned = (world) => world.nodes.some(({ spec }) => spec.unschedulable);
const failAt = (wanted, error) => (step) => {
  if (step === wanted) throw error;
};

describe("the autoscaler's controller", () => {
  it("grows several pools in one update, and tells the pods", async () => {
    const world = twoClouds().with(...waiting(3));
    assert.deepEqual(await world.pass(), ["add first-0 first-1 second-0"]);
    assert.deepEqual(world.events[2], {
      pod: "web-2",
      reason: "TriggeredScaleUp",
      message: "The pool second adds second-0 for it",
    });
    assert.deepEqual(await world.pass(), []);
  });

  it("asks neither the stack's lock nor a cloud in an idle pass", async () => {
    const world = new World({ burst: onAws({ cpu: undefined }) }).join("burst-0");
    const steps = [];
    world.before = (step) => steps.push(step);
    await world.pass();
    assert.deepEqual(steps, ["read the pools", "list", "recall", "remember"]);
  });

  it("asks a cloud for its machines' size once, and only when that pool's turn has come", async () => {
    const world = new World({
      first: onAws({ priority: 1, max: 1 }),
      second: onAws({ cpu: undefined, memory: undefined }),
    });
    let questions = 0;
    world.before = (step) => (questions += Number(step === "ask for sizes"));
    world.sizes = { second: { cores: 8, memoryMiB: 8192 } };
    await world.with(pod("small", 1)).pass();
    assert.equal(questions, 0);
    // The kernel keeps some of the 8 GiB.
    assert.deepEqual(
      await world
        .with(pod("greedy", 1, { memory: "8Gi" }), pod("huge", 5, { memory: "8Gi" }))
        .pass(),
      [],
    );
    assert.deepEqual(await world.with(pod("wide", 6)).pass(), ["add second-0"]);
    assert.equal(questions, 1);
  });

  it("passes over a spare host that does not answer", async () => {
    const world = new World({
      spare: { hosts: ["a", "b"], cpu: 4, memory: "8Gi", priority: 1 },
      burst: onAws(),
    });
    world.silent.add("spare-a");
    assert.deepEqual(await world.with(...waiting(2)).pass(), ["add spare-b burst-0"]);
  });

  it("cleans up a pool that fails, and goes on to the next", async () => {
    const world = twoClouds().with(...waiting(1));
    world.refuse(/^first/);
    assert.deepEqual(await world.pass(), ["add first-0", "remove first-0", "add second-0"]);
    assert.match(
      world.decisions[1].reason,
      /rests until 2030-01-01T00:05:00Z.*InsufficientInstanceCapacity/,
    );
  });

  it("blames only the pool that the error names, and keeps what has joined", async () => {
    const world = twoClouds().with(...waiting(3));
    world.refuse(/^second/);
    assert.deepEqual(await world.pass(), [
      "add first-0 first-1 second-0",
      "remove second-0",
      "add first-0 first-1",
    ]);
    assert.deepEqual(Object.keys(world.memory.failedPools), ["second"]);
  });

  it("rests a pool for 5, 10, 20 and then 30 minutes", async () => {
    const world = new World({ burst: onAws() }).with(...waiting(1));
    world.refuse(/burst/);
    const tries = [];
    for (let minute = 0; minute <= 95; minute++)
      if ((await world.pass(minute && minutes(1))).length > 0) tries.push(minute);
    assert.deepEqual(tries, [0, 5, 15, 35, 65, 95]);
    assert.equal(world.members.size, 0);
  });

  it("gets what it can from a pool with one bad host", async () => {
    const world = new World({ spare: { hosts: ["bad", "good"], cpu: 4, memory: "8Gi" } }).with(
      ...waiting(2),
    );
    world.refuse(/bad/);
    for (const later of [0, 5, 10]) await world.pass(minutes(later));
    assert.deepEqual([...world.members], [["spare-good", "running"]]);
  });

  it("stops growing for a pod that its new member does not take, also in another process", async () => {
    const world = twoClouds().with(...waiting(1));
    world.newNodes = { taints: [{ key: "surprise", effect: "NoSchedule" }] };
    assert.deepEqual(await world.pass(), ["add first-0"]);
    assert.deepEqual(await world.pass(minutes(1)), []);
    assert.match(world.events.at(-1).message, /did not place it on first-0 either/);
    assert.deepEqual(await world.pass(minutes(10)), ["remove first-0"]);
    assert.deepEqual(await world.pass(minutes(600)), []);
  });

  it("grows again for a pod whose member other pods have filled", async () => {
    const world = twoClouds().with(...waiting(1));
    await world.pass();
    assert.deepEqual(await world.with(pod("quick", 3, { on: "first-0" })).pass(minutes(1)), [
      "add first-1",
    ]);
  });

  it("retires and replaces a member that has vanished, with the volume that went with it", async () => {
    const world = new World({ burst: onAws({ min: 1, max: 1 }) }).join("burst-0", { ready: false });
    world.persistentvolumes = [localVolume("rows", "burst-0")];
    assert.deepEqual(await world.pass(), []);
    world.vanished.add("burst-0");
    assert.deepEqual(await world.pass(), [
      "remove burst-0 PersistentVolumeClaim/rows",
      "add burst-0",
    ]);
    assert.match(world.decisions[0].reason, /had the data of PersistentVolumeClaim\/rows/);
  });

  it("spares a member on which a pod without a controller lands just before the cordon", async () => {
    const world = twoClouds().join("first-0");
    await world.pass();
    world.before = (step, _, isCordon) =>
      step === "cordon" && isCordon && world.with(pod("bare", 0, { on: "first-0", owner: null }));
    assert.deepEqual(await world.pass(minutes(10)), []);
    assert.deepEqual([world.pods.length, isCordoned(world)], [1, false]);
  });

  it("puts a member back into service when its removal fails, and tries again later", async () => {
    const world = twoClouds().join("first-0");
    await world.pass();
    world.before = failAt("drain", new K3spanError("update-failed", "could not be drained"));
    assert.deepEqual(await world.pass(minutes(10)), ["remove first-0"]);
    assert.equal(isCordoned(world), false);
    world.before = () => {};
    assert.deepEqual(await world.pass(minutes(5)), []);
    assert.deepEqual(await world.pass(minutes(10)), ["remove first-0"]);
  });

  for (const [step, code] of [
    ["read the pools", "engine"],
    ["list", "unreachable"],
    ["remember", "busy"],
    ["lock", "busy"],
  ])
    it(`changes nothing if it cannot ${step}`, async () => {
      const world = twoClouds().with(...waiting(1));
      world.members.set("second-0", "unfinished");
      world.before = failAt(step, new K3spanError(code, "out"));
      await assert.rejects(world.pass(), { code });
      assert.deepEqual(world.updates, []);
    });

  it("does not blame a pool for a backend that fails during its update", async () => {
    const world = twoClouds().with(...waiting(1));
    world.before = (step) => {
      if (step === "join" || world.members.size > 0) throw new K3spanError("engine", "no backend");
    };
    await assert.rejects(world.pass(), { code: "engine" });
    assert.deepEqual(world.memory.failedPools, {});
  });

  it("waits for a person to finish an upgrade", async () => {
    const world = twoClouds().with(...waiting(1));
    world.unfinishedWork = 'The upgrade is unfinished. Run "k3span up".';
    await assert.rejects(world.pass(), { code: "busy", message: world.unfinishedWork });
  });

  it("writes nothing in a dry run, and says each thing once", async () => {
    const world = twoClouds().with(...waiting(1), pod("giant", 64));
    const controller = world.controller({ dryRun: true });
    for (const later of [0, minutes(1)]) assert.deepEqual(await world.pass(later, controller), []);
    assert.deepEqual(
      world.decisions.map(({ action, pods }) => [action, pods]),
      [
        ["grow", ["default/web-0"]],
        ["unplaced", ["default/giant"]],
      ],
    );
    assert.deepEqual([world.events, world.memory], [[], decodeMemory()]);
  });

  it("says why it does not yet grow for a pod that seems to fit", async () => {
    const world = twoClouds()
      .join("first-0")
      .with(pod("busy", 2, { on: "first-0" }), pod("web", 1));
    assert.deepEqual(await world.pass(), []);
    assert.deepEqual(
      world.decisions.map(({ action, pods }) => [action, pods]),
      [["wait", ["default/web"]]],
    );
  });

  it("starts afresh from a memory that is damaged", () => {
    for (const text of ["{", "[]", '{"seen": 7, "lastGrowth": "noon"}'])
      assert.deepEqual(decodeMemory(text), decodeMemory());
  });
});
