// What must hold of any decision, checked by arithmetic that shares nothing with the autoscaler's.
import assert from "node:assert/strict";
import fc from "fast-check";
import { decide } from "../../../../dist/core/pools/decide.js";
import { K3spanError } from "../../../../dist/core/errors.js";
import { localVolume, minutes, node, onAws, pod, World } from "../../support/pools.mjs";

const upTo = (max, min = 0) => fc.integer({ min, max });
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const rarely = upTo(5).map((it) => it === 5);

const anyPool = fc.record({
  isCloud: fc.boolean(),
  cpu: upTo(8, 1),
  max: upTo(5),
  min: upTo(2),
  priority: upTo(2),
  members: fc.array(
    fc.record({
      isDown: rarely,
      hasVolume: rarely,
      pods: fc.array(fc.record({ tenths: upTo(3), isBare: rarely, isHeld: rarely }), {
        maxLength: 3,
      }),
    }),
    { maxLength: 5 },
  ),
});

const anyCluster = fc.record({
  pools: fc.array(anyPool, { minLength: 1, maxLength: 3 }),
  waiting: fc.array(upTo(9000, 1), { maxLength: 12 }),
  ownCpu: upTo(4),
});

function worldOf({ pools, waiting, ownCpu }) {
  const specs = pools.map(({ isCloud, cpu, max, min, priority }, index) => {
    const keys = { cpu, memory: "8Gi", min: Math.min(min, max), max, priority };
    const hosts = Array.from({ length: 5 }, (_, it) => `h${it}`);
    return [`p${index}`, isCloud ? onAws(keys) : { hosts, ...keys }];
  });
  const world = new World(Object.fromEntries(specs));
  world.nodes.push(node("main", { cpu: ownCpu }));
  world.poddisruptionbudgets.push({
    metadata: { name: "held", namespace: "default" },
    spec: { selector: { matchLabels: { held: "true" } } },
    status: { disruptionsAllowed: 0 },
  });
  for (const [index, { isCloud, cpu, max, members }] of pools.entries()) {
    for (const [place, { isDown, hasVolume, pods }] of members.slice(0, max).entries()) {
      const on = `p${index}-${isCloud ? "" : "h"}${place}`;
      world.join(on, { ready: !isDown });
      if (hasVolume) world.persistentvolumes.push(localVolume(on, on));
      for (const [it, { tenths, isBare, isHeld }] of pods.entries()) {
        const more = {
          on,
          owner: isBare ? null : "Job",
          metadata: { labels: { held: String(isHeld) } },
        };
        world.with(pod(`${on}-${it}`, `${cpu * tenths * 100}m`, more));
      }
    }
  }
  return world.with(...waiting.map((cpu, it) => pod(`waiting-${it}`, `${cpu}m`)));
}

const specOf = (world, member) => world.spec.pools[member.split("-")[0]];
const membersOf = (world, pool) =>
  [...world.members.keys()].filter((it) => it.startsWith(`${pool}-`));
const cpuOf = ({ spec }) => parseInt(spec.containers[0].resources.requests.cpu);
const podsOn = (world, name) => world.pods.filter(({ spec }) => spec.nodeName === name);
const isReady = ({ status }) => status.conditions[0].status === "True";
const freeCpu = (world, { metadata, status }) =>
  status.allocatable.cpu * 1000 - sum(podsOn(world, metadata.name).map(cpuOf));

/** @param check gives whether the case was one that the property is about */
async function holds(check, ...more) {
  let cases = 0;
  const property = fc.asyncProperty(anyCluster, ...more, async (cluster, ...rest) => {
    if (await check(worldOf(cluster), ...rest)) cases++;
  });
  await fc.assert(property, { numRuns: 300 });
  assert.ok(cases >= 10, `Only ${cases} cases were of interest.`);
}

describe("any decision of the autoscaler", function () {
  this.timeout(120_000);

  it("follows from its situation alone, which it leaves as it was", () =>
    holds(async (world) => {
      const situation = await world.situation();
      const copy = structuredClone(situation);
      assert.deepEqual(decide(situation), decide(copy));
      assert.deepEqual(situation, structuredClone(await world.situation()));
      return true;
    }));

  it("adds only members that hold their pods, are needed, and stay within max", () =>
    holds(async (world) => {
      const { action } = await world.decide();
      if (action?.kind !== "grow") return false;
      const loads = action.members.map(({ pods }) => sum(pods.map((it) => it.requests.cpu)));
      for (const [index, { pool, node: name }] of action.members.entries()) {
        const { cpu, min, max } = specOf(world, name);
        const siblings = action.members.slice(0, index).filter((it) => it.pool === pool);
        const size = membersOf(world, pool).length + siblings.length + 1;
        assert.ok(size <= max && !world.members.has(name));
        assert.ok(loads[index] <= cpu * 1000);
        // An earlier one of its pool could not have held its pods too.
        if (size > min) {
          assert.ok(loads[index] > 0);
          for (const it of siblings)
            assert.ok(loads[action.members.indexOf(it)] + loads[index] > cpu * 1000);
        }
      }
      const pods = action.members.flatMap((it) => it.pods.map(({ uid }) => uid));
      assert.equal(new Set(pods).size, pods.length);
      return true;
    }));

  it("leaves no pod without a node, and takes no pool, while a better pool could hold the pod", () =>
    holds(async (world) => {
      const { action, unplaced } = await world.decide();
      const added = action?.kind === "grow" ? action.members : [];
      const couldHold = (cpu, above) =>
        Object.entries(world.spec.pools).some(([name, pool]) => {
          const size =
            membersOf(world, name).length + added.filter((it) => it.pool === name).length;
          return pool.priority > above && pool.cpu * 1000 >= cpu && size < pool.max;
        });
      for (const { pod } of unplaced) assert.ok(!couldHold(pod.requests.cpu, -1));
      for (const { node: name, pods, reason } of added)
        if (!reason.includes("min"))
          assert.ok(!couldHold(pods[0].requests.cpu, specOf(world, name).priority));
      return unplaced.length > 0 && added.length > 0;
    }));

  it("is not made twice for the same pods", () =>
    holds(async (world) => {
      if ((await world.pass()).length === 0) return false;
      assert.deepEqual(await world.pass(), []);
      return true;
    }));

  it("takes only members that hold nothing, whose pods have room, and none below min", () =>
    holds(async (world) => {
      world.pods = world.pods.filter(({ spec }) => spec.nodeName);
      await world.pass();
      const { action, names } = await world.decide(minutes(10));
      if (action?.kind !== "shrink") return false;
      const staying = world.nodes.filter((it) => isReady(it) && !names.includes(it.metadata.name));
      for (const { pool, node: name } of action.members) {
        const pods = podsOn(world, name);
        assert.ok(isReady(world.nodes.find(({ metadata }) => metadata.name === name)));
        assert.ok(!world.persistentvolumes.some(({ spec }) => spec.claimRef.name === name));
        assert.ok(
          pods.every(
            ({ metadata }) => metadata.ownerReferences[0] && metadata.labels.held === "false",
          ),
        );
        assert.ok(pods.length === 0 || names.length === 1);
        assert.ok(sum(pods.map(cpuOf)) < specOf(world, name).cpu * 500);
        assert.ok(sum(pods.map(cpuOf)) <= sum(staying.map((it) => freeCpu(world, it))));
        assert.ok(pods.every((pod) => staying.some((it) => freeCpu(world, it) >= cpuOf(pod))));
        assert.ok(
          membersOf(world, pool).filter((it) => !names.includes(it)).length >=
            specOf(world, name).min,
        );
      }
      return true;
    }));

  const mishaps = fc.array(
    fc.record({
      atStep: upTo(14),
      code: fc.constantFrom("kill", "update-failed", "unreachable"),
      later: upTo(12),
    }),
    { minLength: 1, maxLength: 6 },
  );

  it("never passes max and leaves nothing half done, wherever it is killed or fails", () =>
    holds(async (world, plan) => {
      const withinMax = () => {
        for (const [name, { max }] of Object.entries(world.spec.pools))
          assert.ok(membersOf(world, name).length <= max);
      };
      const isAway = (it) => !isReady(it) && specOf(world, it.metadata.name).hosts;
      const away = world.nodes.filter(isAway).map(({ metadata }) => metadata.name);
      const kill = new Error("killed");
      let wasHalfDone = false;
      for (const { atStep, code, later } of plan) {
        let steps = 0;
        world.before = () => {
          withinMax();
          if (steps++ === atStep) throw code === "kill" ? kill : new K3spanError(code, "failed");
        };
        await world
          .pass(minutes(later))
          .catch((error) => assert.ok(error === kill || error.code === code, error));
        wasHalfDone ||= [...world.members.values()].includes("unfinished");
      }
      world.before = withinMax;
      await world.pass(minutes(31));

      assert.ok(![...world.members.values()].includes("unfinished"));
      assert.deepEqual(
        world.nodes.map((it) => it.metadata.name).sort(),
        ["main", ...world.members.keys()].sort(),
      );
      assert.ok(world.nodes.every(({ spec }) => !spec.unschedulable));
      assert.ok(away.every((name) => world.members.has(name)));
      return wasHalfDone;
    }, mishaps));
});
