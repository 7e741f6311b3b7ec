import assert from "node:assert/strict";
import { planResize } from "../../../../dist/core/pools/resize.js";
import { localVolume, minutes, node, onAws, pod, World } from "../../support/pools.mjs";

const annotated = (key, value, more) => ({
  metadata: { annotations: { [`cluster-autoscaler.kubernetes.io/${key}`]: value } },
  ...more,
});
const budget = (name, disruptionsAllowed) => ({
  metadata: { name, namespace: "default" },
  spec: { selector: {} },
  status: { disruptionsAllowed },
});
const scratch = { volumes: [{ name: "cache", emptyDir: {} }] };

/** A member, and another node that has room. */
function worldWith(...pods) {
  const world = new World({ burst: onAws() }).join("burst-0");
  world.nodes.push(node("main"));
  return world.with(...pods.map((it) => ({ ...it, spec: { ...it.spec, nodeName: "burst-0" } })));
}

async function after(world, time = minutes(10)) {
  await world.decide();
  return world.decide(time);
}

describe("shrinking the pools", () => {
  it("takes a member once it has been unneeded for ten minutes on end", async () => {
    const world = worldWith(pod("web", 1));
    assert.match(
      (await after(world, minutes(9))).kept[0].reason,
      /can go from 2030-01-01T00:10:00Z/,
    );
    world.with(pod("visitor", 1, { on: "burst-0" }));
    await world.decide(30_000);
    world.pods.pop();
    assert.deepEqual((await after(world, minutes(9))).names, []);
    assert.equal((await world.decide(minutes(1))).summary, "shrink burst-0");
  });

  it("waits for ten minutes after a growth", async () => {
    const world = worldWith();
    world.memory.lastGrowth = world.now + minutes(5);
    assert.deepEqual((await after(world, minutes(14))).names, []);
    assert.deepEqual((await world.decide(minutes(1))).names, ["burst-0"]);
  });

  it("leaves a member of which half the cpu or the memory is asked for", async () => {
    assert.deepEqual((await after(worldWith(pod("web", 2)))).names, []);
    assert.deepEqual((await after(worldWith(pod("web", 0, { memory: "4Gi" })))).names, []);
  });

  for (const [title, spec, reason] of [
    ["has no controller", { owner: null }, /has no controller/],
    ["has no controller and is expendable", { owner: null, priority: -20 }, /has no controller/],
    ["has a controller of an unknown kind", { owner: "Workflow" }, /belongs to a Workflow/],
    ["is not safe to evict", annotated("safe-to-evict", "false"), /not safe to evict/],
    ["has an emptyDir", scratch, /volume cache/],
    [
      "has a hostPath",
      { volumes: [{ name: "logs", hostPath: { path: "/var/log" } }] },
      /volume logs/,
    ],
    ["is a young system pod", { metadata: { namespace: "kube-system" } }, /system pod/],
    ["selects its pool", { nodeSelector: { "k3span.io/pool": "burst" } }, /fits on no other node/],
    [
      "must be beside another",
      {
        affinity: {
          podAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: [
              { topologyKey: "kubernetes.io/hostname" },
            ],
          },
        },
      },
      /fits on no other node/,
    ],
  ])
    it(`keeps a member with a pod that ${title}`, async () => {
      const { names, kept } = await after(worldWith(pod("web", 1, spec)));
      assert.deepEqual(names, []);
      assert.match(kept[0].reason, reason);
    });

  for (const [title, spec] of [
    ["is a DaemonSet's", { owner: "DaemonSet", nodeSelector: { only: "here" }, ...scratch }],
    [
      "is a mirror",
      { owner: null, metadata: { annotations: { "kubernetes.io/config.mirror": "1" } } },
    ],
    ["is safe to evict", annotated("safe-to-evict", "true", { owner: null, ...scratch })],
    ["lets its volume go", annotated("safe-to-evict-local-volumes", "other,cache", scratch)],
    ["has a volume in memory", { volumes: [{ name: "cache", emptyDir: { medium: "Memory" } }] }],
    [
      "is an old system pod",
      { metadata: { namespace: "kube-system", creationTimestamp: "2029-01-01T00:00:00Z" } },
    ],
    ["is large and expendable", { priority: -20, memory: "8Gi" }],
  ])
    it(`takes a member with a pod that ${title}`, async () =>
      assert.deepEqual((await after(worldWith(pod("web", 1, spec)))).names, ["burst-0"]));

  it("lets no annotation pass over a budget or a local volume", async () => {
    const world = worldWith(pod("web", 1, annotated("safe-to-evict", "true")));
    world.poddisruptionbudgets = [budget("orders", 0)];
    assert.match((await after(world)).kept[0].reason, /budget orders/);
    world.poddisruptionbudgets = [budget("orders", 1), budget("all", 1)];
    assert.match((await after(world)).kept[0].reason, /two disruption budgets/);
    world.poddisruptionbudgets = [budget("orders", 1)];
    assert.deepEqual((await after(world)).names, ["burst-0"]);
    world.persistentvolumes = [localVolume("rows", "burst-0")];
    assert.match((await after(world)).kept[0].reason, /only copy of PersistentVolumeClaim\/rows/);
  });

  it("keeps a member that is annotated so, or that someone has cordoned", async () => {
    const { annotations } = annotated("scale-down-disabled", "true").metadata;
    assert.deepEqual((await after(worldWith().join("burst-0", { annotations }))).names, []);
    assert.deepEqual((await after(worldWith().join("burst-0", { unschedulable: true }))).names, []);
  });

  it("moves a pod with a rule about zones only within its zone, and a spread one only away from its kind", async () => {
    const spread = (topologyKey, on) =>
      pod(`web-on-${on}`, 1, {
        on,
        metadata: { labels: { app: "web" } },
        topologySpreadConstraints: [
          {
            topologyKey,
            whenUnsatisfiable: "DoNotSchedule",
            labelSelector: { matchLabels: { app: "web" } },
          },
        ],
      });
    const zoned = worldWith(spread("zone")).join("burst-0", { labels: { zone: "a" } });
    assert.deepEqual((await after(zoned)).names, []);
    zoned.nodes.push(node("neighbour", { labels: { zone: "a" } }));
    assert.deepEqual((await after(zoned)).names, ["burst-0"]);

    const apart = worldWith(spread("kubernetes.io/hostname"));
    assert.deepEqual((await after(apart)).names, ["burst-0"]);
    assert.deepEqual((await after(apart.with(spread("kubernetes.io/hostname", "main")))).names, []);
  });

  it("takes the lowest priority first, ten empty members at once, and none below min", async () => {
    const world = new World({ dear: onAws({ max: 20, min: 1 }), cheap: onAws({ priority: 1 }) });
    world.join("cheap-0");
    for (let index = 0; index < 13; index++) world.join(`dear-${index}`);
    await world.pass();
    assert.deepEqual(await world.pass(minutes(10)), [
      "remove dear-12 dear-11 dear-10 dear-9 dear-8 dear-7 dear-6 dear-5 dear-4 dear-3",
      "remove dear-2 dear-1",
      "remove cheap-0",
    ]);
  });

  it("drains one member at a time, and does not count one's room twice", async () => {
    const world = new World({ burst: onAws() });
    for (const name of ["burst-0", "burst-1", "burst-2"])
      world.join(name).with(pod(`on-${name}`, "1500m", { on: name }));
    const { names, memory } = await after(world);
    assert.deepEqual([names, Object.keys(memory.unneeded)], [["burst-2"], ["burst-2"]]);
  });

  it("retires a cloud's member that is down for twenty minutes, and never a host that is away", async () => {
    const world = new World({ spare: { hosts: ["pi"] }, burst: onAws() });
    world.join("spare-pi", { ready: false }).join("burst-0", { ready: false });
    assert.deepEqual((await after(world, minutes(19))).names, []);
    assert.equal((await world.decide(minutes(1))).summary, "retire burst-0");
    world.persistentvolumes = [localVolume("rows", "burst-0")];
    assert.deepEqual((await world.decide(minutes(10_000))).names, []);
  });
});

describe("a size by hand", () => {
  const resize = async (world, size) => {
    const { pools, cluster, silent, now } = await world.situation();
    return planResize(pools[0], size, { cluster, silent, now });
  };
  const spare = { hosts: ["a", "b", "c", "d"] };

  it("removes the members that cost least, and a host that is away last", async () => {
    const world = new World({ spare })
      .join("spare-a")
      .join("spare-b")
      .join("spare-c")
      .join("spare-d", { ready: false });
    world.with(pod("web", 1, { on: "spare-b" })).persistentvolumes = [
      localVolume("rows", "spare-c"),
    ];
    assert.deepEqual(await resize(world, 0), {
      add: [],
      remove: ["spare-a", "spare-b", "spare-c", "spare-d"],
    });
  });

  it("resumes unfinished members before it takes new ones, and clears the others", async () => {
    const world = new World({ spare });
    world.members.set("spare-c", "unfinished").set("spare-d", "unfinished");
    assert.deepEqual(await resize(world, 1), { add: ["spare-c"], remove: ["spare-d"] });
    world.silent = new Set(["spare-a", "spare-c"]);
    assert.deepEqual(await resize(world, 2), { add: ["spare-d", "spare-b"], remove: ["spare-c"] });
  });

  it("adds a member again whose removal was cut short", async () => {
    const world = new World({ spare });
    world.members.set("spare-a", "running");
    assert.deepEqual(await resize(world, 1), { add: ["spare-a"], remove: [] });
  });
});
