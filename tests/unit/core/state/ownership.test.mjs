import assert from "node:assert/strict";
import fc from "fast-check";
import { checkTransition } from "../../../../dist/core/lifecycle/transitions.js";
import { applyChange, applyFile, combinedSpec } from "../../../../dist/core/state/ownership.js";
import { edge, recordOf } from "../../support/records.mjs";

const [main, barn, shed] = [edge("master", 1), edge("worker", 2), edge("worker", 3)];
const record = recordOf({ file: { nodes: { main, barn } }, added: { nodes: { shed } } });
const refused = (change, message, before = record) =>
  assert.throws(() => applyChange(before, change), { code: "refused", message });

describe("who owns a node", () => {
  it("keeps added nodes when the file is applied, and drops those that left the file", () => {
    assert.deepEqual(combinedSpec(applyFile(record, { nodes: { main } }, "/")).nodes, {
      main,
      shed,
    });
  });

  it("hands an added node to the file that lists it", () => {
    const after = applyFile(record, { nodes: { main, shed } }, "/");
    assert.deepEqual([Object.keys(after.file.nodes), after.added.nodes], [["main", "shed"], {}]);
  });

  it("loses no node, in whatever order callers get the lock", () => {
    const numbers = fc.shuffledSubarray([10, 11, 12, 13, 10, 11], { minLength: 1 });
    fc.assert(
      fc.property(numbers, (order) => {
        const add = (before, it) =>
          recordOf(applyChange(before, { add: { nodes: { [`n${it}`]: edge("worker", it) } } }));
        const { added, file } = order.reduce(add, record);
        assert.deepEqual(
          new Set(Object.keys(added.nodes)),
          new Set(["shed", ...order.map((it) => `n${it}`)]),
        );
        assert.deepEqual(file, record.file);
      }),
    );
  });

  it("changes an added node only when asked to, and never one of the file", () => {
    const labelled = (node) => ({ ...node, labels: { a: "b" } });
    refused({ add: { nodes: { shed: labelled(shed) } } }, /other settings.*--update/);
    const { added } = applyChange(record, {
      add: { nodes: { shed: labelled(shed) } },
      update: true,
    });
    assert.deepEqual(added.nodes.shed.labels, { a: "b" });
    refused({ add: { nodes: { barn: labelled(barn) } }, update: true }, /change it there/);
  });

  it("takes a node named like a property of every object", () => {
    const { added } = applyChange(record, { add: { nodes: { constructor: edge("worker", 9) } } });
    assert.deepEqual(Object.keys(added.nodes), ["shed", "constructor"]);
  });

  it("says which edit removes a node of the file", () => {
    refused({ remove: ["barn"] }, /Delete the entry "barn:"/);
    refused({ remove: ["main"] }, /Delete the entry "main:"/);
    const grouped = recordOf({ file: { nodes: { main, "batch-1": { ...barn, group: "batch" } } } });
    refused({ remove: ["batch-1"] }, /"without: \[batch-1\]"/, grouped);
  });

  it("lets a later call repeat the cluster's settings, but not change them", () => {
    const nodes = { loft: edge("worker", 9) };
    assert.ok(
      applyChange(record, { add: { nodes, reach: "public", k3s: { version: "v1.34.3+k3s1" } } })
        .added.nodes.loft,
    );
    refused(
      { add: { nodes, adminCidrs: ["203.0.113.7/32"], k3s: { token: "other" } } },
      /another adminCidrs and k3s\.token/,
    );
  });

  it("gathers a foreign server's token and login from separate calls", () => {
    const host = "198.51.100.1";
    const joined = recordOf({ added: { join: { host, token: "t" }, nodes: { barn } } });
    const { added } = applyChange(joined, { add: { join: { host, ssh: { user: "pat" } } } });
    assert.deepEqual(added.join, { host, token: "t", ssh: { user: "pat" } });
    refused({ add: { join: { host, token: "other" } } }, /join\.token/, joined);
  });

  it("refuses to drop a protected node, from the file or by request", () => {
    const guarded = recordOf({
      file: { nodes: { main, barn: { ...barn, protect: true } } },
      added: { nodes: { shed: { ...shed, protect: true } } },
    });
    const check = (ownership) => () => checkTransition(combinedSpec(ownership), guarded.memory);
    assert.throws(check(applyFile(guarded, { nodes: { main } }, "/")), /nodes\.barn: is protected/);
    assert.throws(check(applyChange(guarded, { remove: ["shed"] })), /nodes\.shed: is protected/);
    check(applyFile(guarded, { nodes: { main, barn } }, "/"))();
  });

  it("keeps a server in a foreign etcd that it could not take it out of", () => {
    const join = { host: "198.51.100.1", token: "t" };
    const before = recordOf(
      { added: { join, nodes: { peer: edge("ha", 2) } } },
      { joined: { host: join.host, hasLogin: false } },
    );
    assert.throws(() => checkTransition({ join, nodes: {} }, before.memory), /would stay in etcd/);
    assert.throws(
      () => checkTransition({ nodes: { main } }, before.memory),
      /another server needs another stack/,
    );
  });
});
