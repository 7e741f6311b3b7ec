import assert from "node:assert/strict";
import {
  decodeEntries,
  decodeEntry,
  encodeEntries,
  entriesOf,
} from "../../../../dist/core/lifecycle/roster-entry.js";
import { admissions, planRoster, retirement } from "../../../../dist/core/lifecycle/roster-plan.js";

const entries = (byNode = {}) =>
  new Map(Object.entries(byNode).map(([name, text]) => [name, decodeEntry(text)]));
const goalOf = ({ wanted, previous, ...rest }) => ({
  unsettled: [],
  passedOver: [],
  etcdMembers: [],
  ...rest,
  wanted: entries(wanted),
  previous: entries(previous),
});
const node = (applied = "", rest = {}) => ({
  isReady: true,
  isInEtcd: false,
  isDrained: false,
  taints: [],
  applied: decodeEntry(applied),
  ...rest,
});
const down = (applied, rest) => node(applied, { isReady: false, ...rest });
const listingOf = ({ nodes = {}, admitted, leaving }) => ({
  nodes: new Map(Object.entries(nodes)),
  admitted: new Set(admitted),
  leaving: new Set(leaving),
});
const lines = (calls) => calls.map(({ args }) => args.join(" "));
const stamp = (entry) => `annotate --overwrite node a k3span.io/applied=${entry}`;

describe("the roster's entries", () => {
  const wanted = {
    b: { labels: { zone: "", "x.io/site": "barn" }, taints: ["z:NoExecute", "gpu=1:NoSchedule"] },
    a: {},
  };

  it("are stored as clusters have them", () =>
    assert.equal(
      encodeEntries(entriesOf(wanted)),
      "a e3b0c442@;\nb e3b0c442@x.io/site=barn,zone=;gpu=1:NoSchedule,z:NoExecute",
    ));

  it("come back as they were", () => {
    const made = entriesOf(wanted, { b: "i-123" });
    assert.notEqual(made.get("b").machine, made.get("a").machine);
    assert.deepEqual(decodeEntries(encodeEntries(made)), made);
  });

  it("are not read from other text", () => assert.equal(decodeEntry("someone's note"), undefined));
});

describe("the roster's plans", () => {
  const relabel = (...changes) => [
    {
      node: "a",
      action: "relabel",
      steps: ["label"],
      changes: changes.map(([path, before, after]) => ({ path, before, after })),
    },
  ];
  const removal = (...steps) => [
    { node: "a", action: "drain", steps: ["drain", ...steps, "delete-node"], changes: [] },
  ];
  const zone = relabel(["labels.zone", "1", "2"]);
  const rezoned = { wanted: { a: "m@zone=2;" }, previous: { a: "m@zone=1;" } };

  for (const [name, world, expected] of [
    ["nothing for a node that is in line", { wanted: { a: "m@;" }, nodes: { a: node("m@;") } }, []],
    ["nothing for a new node", { wanted: { a: "m@zone=1;" }, nodes: { a: node() } }, []],
    [
      "nothing for a new machine",
      { wanted: { a: "n@zone=1;" }, nodes: { a: node("m@zone=1;") } },
      [],
    ],
    [
      "each label and the taints, from old to new",
      {
        wanted: { a: "m@constructor=x,same=1,zone=2;t:NoSchedule" },
        nodes: { a: node("m@old=1,same=1,zone=1;") },
      },
      relabel(
        ["labels.constructor", undefined, "x"],
        ["labels.old", "1", undefined],
        ["labels.zone", "1", "2"],
        ["taints", undefined, ["t:NoSchedule"]],
      ),
    ],
    [
      "the undoing of what a failed update set",
      { wanted: { a: "m@zone=2;" }, previous: { a: "m@zone=2;" }, nodes: { a: node("m@zone=1;") } },
      zone,
    ],
    ["nothing that a failed update has done", { ...rezoned, nodes: { a: node("m@zone=2;") } }, []],
    ["by the last inputs without a Node", rezoned, zone],
    [
      "by the last inputs after a restore",
      { ...rezoned, nodes: { a: node("restored@zone=0;") } },
      zone,
    ],
    ["a worker's removal", { previous: { a: "m@;" }, nodes: { a: node("m@;") } }, removal()],
    [
      "a member's removal",
      { nodes: { a: node("m@;", { isInEtcd: true }) } },
      removal("leave-etcd"),
    ],
    [
      "the same once its Node is gone",
      { previous: { a: "m@;" }, etcdMembers: ["a"] },
      removal("leave-etcd"),
    ],
    ["the removal of a Node that was never wanted", { nodes: { a: node() } }, removal()],
    [
      "no removal of an unsettled node",
      { previous: { a: "m@;" }, nodes: { a: node() }, unsettled: ["a"] },
      [],
    ],
  ]) {
    it(`name ${name}`, () =>
      assert.deepEqual(planRoster(goalOf(world), listingOf(world).nodes), expected));
  }
});

describe("the roster", () => {
  for (const [name, world, awaited, calls = []] of [
    ["awaits a new node without a Node", {}, true],
    ["awaits a new Node that is not Ready", { nodes: { a: down() } }, true],
    ["admits a new Node that is Ready", { nodes: { a: node() } }, false, [stamp("m@;")]],
    ["leaves an admitted Node that is down", { nodes: { a: down("m@;") } }, false],
    ["awaits a Node on a new machine", { nodes: { a: down("old@;") } }, true],
    ["awaits a restored Node", { nodes: { a: down("restored@;") }, admitted: ["a m"] }, true],
    [
      "admits a restored worker that is away, so that no later run awaits it",
      { nodes: { a: down("restored@;") }, passedOver: ["a"] },
      false,
      [stamp("m@;")],
    ],
    ["does not await a worker that is away without a Node", { passedOver: ["a"] }, false],
    ["does not await an unsettled node", { nodes: { a: down() }, unsettled: ["a"] }, false],
    ["does not await a Node that someone deleted", { admitted: ["a m"] }, false],
    ["awaits that Node on a new machine", { admitted: ["a old"] }, true],
    ["does not await a Node that a removal deleted", { leaving: ["a"] }, false],
    ["awaits that Node once it has joined again", { leaving: ["a"], rejoining: ["a"] }, true],
    [
      "relabels a Node that is down, and removes only its own labels",
      { wanted: { a: "m@zone=2;" }, nodes: { a: down("m@old=1,zone=1;") } },
      false,
      ["label --overwrite node a -- zone=2 old-", stamp("m@zone=2;")],
    ],
    [
      "adds taints before it removes its own that are still there",
      {
        wanted: { a: "m@;kept=2:NoSchedule" },
        nodes: {
          a: node("m@;gone:NoSchedule,kept=1:NoExecute,kept=1:NoSchedule", {
            taints: ["kept:NoExecute", "kept:NoSchedule", "theirs:NoSchedule"],
          }),
        },
      },
      false,
      [
        "taint --overwrite node a -- kept=2:NoSchedule",
        "taint --overwrite node a -- kept:NoExecute-",
        stamp("m@;kept=2:NoSchedule"),
      ],
    ],
  ]) {
    it(name, () => {
      const goal = goalOf({ wanted: { a: "m@;" }, ...world });
      const found = admissions(goal, listingOf(world), world.rejoining ?? []);
      assert.deepEqual([found.awaited, lines(found.calls)], [awaited ? ["a"] : [], calls]);
    });
  }

  const [member, drained] = [{ isInEtcd: true }, { isDrained: true }];
  for (const [name, world, expected] of [
    [
      "takes dead members out of etcd first",
      { nodes: { b: node("", member), c: down("", member), d: node() } },
      { leaving: ["b", "c", "d"], members: ["c", "b"] },
    ],
    [
      "leaves out a removed node without a Node",
      { previous: { b: "m@;" }, etcdMembers: ["b"] },
      {},
    ],
    [
      "uncordons a Ready Node whose restart was cut short",
      { nodes: { a: node("m@;", drained) } },
      { calls: ["uncordon a", "annotate node a k3span.io/drained-"] },
    ],
    ["leaves that Node cordoned while it is not Ready", { nodes: { a: down("m@;", drained) } }, {}],
    [
      "leaves that Node cordoned if it leaves",
      { nodes: { b: node("m@;", drained) } },
      { leaving: ["b"] },
    ],
    [
      "uncordons a wanted Node whose removal had begun",
      { nodes: { a: down("m@;") }, leaving: ["a"] },
      { calls: ["uncordon a"] },
    ],
    [
      "keeps note of a wanted node whose Node a removal deleted",
      { leaving: ["a", "b"] },
      { gone: ["a"] },
    ],
  ]) {
    it(name, () => {
      const [goal, listing] = [goalOf({ wanted: { a: "m@;" }, ...world }), listingOf(world)];
      const found = retirement(goal, listing, planRoster(goal, listing.nodes));
      assert.deepEqual(
        { ...found, calls: lines(found.calls) },
        { admitted: ["a m"], calls: [], leaving: [], members: [], gone: [], ...expected },
      );
    });
  }
});
