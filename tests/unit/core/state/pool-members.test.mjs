import assert from "node:assert/strict";
import { withPoolsApplied } from "../../../../dist/core/pools/file-members.js";
import { poolWarnings } from "../../../../dist/core/spec/pool-rules.js";
import { poolsOf } from "../../../../dist/core/spec/pools.js";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { fileEntry, withUnfinishedFile } from "../../../../dist/core/state/journal.js";
import { applyChange, applyFile, combinedSpec } from "../../../../dist/core/state/ownership.js";
import { poolsDigest, refuseStaleChange } from "../../../../dist/core/state/pool-members.js";
import { decodeRecord, encodeRecord } from "../../../../dist/core/state/record.js";
import { problemsOf } from "../../support/problems.mjs";
import { edge, recordOf } from "../../support/records.mjs";

const nodes = { main: edge("master", 1) };
const burst = { cloud: "aws", region: "eu-west-2", instanceType: "t3.large", max: 3 };
const spare = { hosts: ["198.51.100.21", "198.51.100.22"] };
const fileWith = (pools, more) => ({ ssh: { password: "open" }, nodes, pools, ...more });

async function up(record, pools) {
  const sources = { baseDir: "/", env: {}, passphrases: {}, offline: true, warn: assert.fail };
  return withPoolsApplied(applyFile(record, fileWith(pools), "/"), sources);
}
async function running(pools) {
  const record = recordOf(await up(undefined, pools));
  const addresses = {
    host: "203.0.113.1",
    privateAddress: "10.0.0.1",
    publicAddress: "203.0.113.1",
  };
  for (const node of Object.values(record.memory.nodes))
    if (!node.host) Object.assign(node, addresses);
  return record;
}
const members = ({ added }) => Object.keys(added.nodes ?? {}).sort();

describe("a pool's keys", () => {
  it("take what people type", () => {
    const typed = {
      ...spare,
      role: "Worker",
      min: "1",
      priority: "-5",
      cpu: 0.5,
      memory: " 1.5Gi ",
    };
    const { min, priority, cpu, memory } = checkSpec(fileWith({ typed }), "/").pools.typed;
    assert.deepEqual([min, priority, cpu, memory], [1, -5, "0.5", "1.5Gi"]);
  });

  for (const [title, pools, path, message] of [
    [
      "no max on a cloud",
      { burst: { ...burst, max: undefined } },
      "burst.max",
      /is required on a cloud/,
    ],
    ["a min above the max", { burst: { ...burst, min: 4 } }, "burst.min", /can have 3 members/],
    ["a max above its hosts", { spare: { ...spare, max: 3 } }, "spare.max", /hosts lists 2/],
    [
      "neither hosts nor a cloud",
      { spare: { min: 1 } },
      "spare.hosts",
      /unless the pool names a cloud/,
    ],
    ["an empty list of hosts", { spare: { hosts: [] } }, "spare.hosts", /must name a host/],
    ["host for hosts", { spare: { host: "pi" } }, "spare.host", /Did you mean "hosts"/],
    ["a host twice", { spare: { hosts: ["pi", "PI"] } }, "spare.hosts", /lists pi twice/],
    [
      "hosts that give one name",
      { spare: { hosts: ["pi.a", "pi-a"] } },
      "spare.hosts",
      /same member's name/,
    ],
    [
      "a node's host",
      { spare: { hosts: [nodes.main.host] } },
      "spare.hosts",
      /is node main already/,
    ],
    ["another pool's host", { a: spare, b: spare }, "b.hosts", /is node a-198-51-100-22 already/],
    ["memory without a unit", { spare: { ...spare, memory: 8192 } }, "spare.memory", /such as 8Gi/],
    ["memory in GB", { spare: { ...spare, memory: "8GB" } }, "spare.memory", /such as 8Gi/],
    ["a decimal comma", { spare: { ...spare, cpu: "1,5" } }, "spare.cpu", /such as 4 or 3500m/],
    ["a server's role", { spare: { ...spare, role: "ha" } }, "spare.role", /not one of worker/],
    [
      "a server's key",
      { spare: { ...spare, config: { "cluster-cidr": "10.0.0.0/8" } } },
      "spare.config.cluster-cidr",
      /only servers/,
    ],
    [
      "no region, with no member yet",
      { burst: { ...burst, region: undefined } },
      "burst.region",
      /is required/,
    ],
    [
      "a key file that is missing",
      { spare: { ...spare, ssh: { keyPath: "/no/key" } } },
      "spare.ssh.keyPath",
      /ENOENT/,
    ],
  ])
    it(`refuse ${title}`, () =>
      assert.match(problemsOf(() => checkSpec(fileWith(pools), "/"))[`pools.${path}`], message));

  it("refuse a cloud's pool in a cluster of one private network", () => {
    const problems = problemsOf(() => checkSpec(fileWith({ burst }, { reach: "private" }), "/"));
    assert.match(problems["pools.burst"], /all nodes share one/);
  });

  it("keep their members' names and label from other nodes", () => {
    const apply = (more) =>
      problemsOf(() =>
        applyFile(undefined, fileWith({ burst }, { nodes: { ...nodes, ...more } }), "/"),
      );
    assert.match(apply({ "burst-7": edge("worker", 2) })["nodes.burst-7"], /gives its members/);
    const labels = { "k3span.io/pool": "burst" };
    assert.match(
      apply({ barn: edge("worker", 2, { labels }) })["nodes.barn.labels"],
      /only k3span/,
    );
  });

  it("warn now of what a first member would bring on", () =>
    assert.match(
      poolWarnings(checkSpec(fileWith({ burst }), "/")).join(),
      /metrics-server.*switched off/,
    ));
});

describe("a pool's members", () => {
  it("are brought to min as added workers, and a second up changes nothing", async () => {
    const pools = {
      burst: { ...burst, min: 2, taints: ["a:NoSchedule"] },
      spare: { ...spare, min: 2 },
    };
    const record = decodeRecord(encodeRecord(await running(pools)));
    assert.deepEqual(members(record), [
      "burst-0",
      "burst-1",
      "spare-198-51-100-21",
      "spare-198-51-100-22",
    ]);
    const { max, ...keys } = burst;
    assert.deepEqual(record.added.nodes[`burst-${max - 2}`], {
      ...{ ...keys, role: "worker", group: "burst", taints: ["a:NoSchedule"] },
      labels: { "k3span.io/pool": "burst" },
    });
    assert.equal(encodeRecord({ ...record, ...(await up(record, pools)) }), encodeRecord(record));
  });

  it("stay above a lower min, and take the pool's new keys", async () => {
    const after = await up(await running({ burst: { ...burst, min: 2 } }), {
      burst: { ...burst, spot: true },
    });
    assert.deepEqual(
      Object.values(after.added.nodes).map(({ spot }) => spot),
      [true, true],
    );
  });

  it("leave with their pool, their host or a lower max, and other added nodes stay", async () => {
    const record = await running({ burst: { ...burst, min: 3 }, spare: { ...spare, min: 2 } });
    record.added.nodes.barn = edge("worker", 9);
    assert.deepEqual(members(await up(record, undefined)), ["barn"]);
    const fewer = { burst: { ...burst, max: 1 }, spare: { hosts: spare.hosts.slice(1) } };
    assert.deepEqual(members(await up(record, fewer)), ["barn", "burst-0", "spare-198-51-100-22"]);
  });

  it("keep the keys of an up that failed halfway, and stay added nodes", async () => {
    const record = await running({ burst: { ...burst, min: 1 } });
    assert.equal(fileEntry(record, await up(record, { burst: { ...burst, max: 9 } })), "");
    const entry = fileEntry(record, await up(record, { burst: { ...burst, labels: { a: "b" } } }));
    const { added, file } = withUnfinishedFile(record, JSON.parse(entry));
    assert.deepEqual([added.nodes["burst-0"].labels.a, Object.keys(file.nodes)], ["b", ["main"]]);
  });

  it("are neither made nor changed by add-node", async () => {
    const record = await running({ burst: { ...burst, min: 1 }, spare });
    const add = (more) =>
      checkSpec(combinedSpec(applyChange(record, { add: { nodes: more }, update: true })), "/");
    assert.throws(() => add({ "burst-0": edge("worker", 5) }), /is a member of the pool burst/);
    assert.throws(() => add({ "burst-1": edge("worker", 5) }), /gives its members/);
    assert.throws(
      () => add({ barn: edge("worker", 21) }),
      /pools.spare.hosts: 198.51.100.21 is node barn/,
    );
  });

  it("change only if the pools are as their caller saw them, and have room", async () => {
    const record = await running({ burst: { ...burst, min: 1 } });
    const add = { nodes: poolsOf(record.file)[0].members(["burst-1"]) };
    const change = { add, poolsSeen: poolsDigest(record) };
    refuseStaleChange(record, change, ["burst-1", "burst-2", "barn"]);
    const busy = { code: "busy" };
    assert.throws(() => refuseStaleChange(record, change, ["burst-2", "burst-3"]), busy);
    assert.throws(
      () => refuseStaleChange(applyChange(record, { remove: ["burst-0"] }), change),
      busy,
    );
    const edited = await up(record, { burst: { ...burst, min: 1, spot: true } });
    assert.throws(() => refuseStaleChange(edited, change), busy);
  });

  it("find a spare host's rotated key when it joins again", async () => {
    const record = await running({ spare: { ...spare, min: 2 } });
    const [name] = members(record);
    const keyRotation = { key: "new", replaces: [""], retired: [], nodes: [name], jumpHosts: [] };
    const left = applyChange(record, { keyRotation, remove: [name] });
    const add = { nodes: { [name]: record.added.nodes[name] } };
    const back = applyChange({ ...record, ...left }, { add, poolsSeen: "any" });
    assert.equal(combinedSpec(back).nodes[name].ssh.key, "new");
  });
});
