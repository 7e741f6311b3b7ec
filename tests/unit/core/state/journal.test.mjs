import assert from "node:assert/strict";
import {
  fileEntry,
  operationsEntry,
  unfinishedWork,
  withUnfinishedFile,
} from "../../../../dist/core/state/journal.js";
import { afterUnfinished } from "../../../../dist/core/state/operation.js";
import { edge, recordOf } from "../../support/records.mjs";

const nodes = { main: edge("master", 1), barn: edge("worker", 2) };
const done = { file: { id: "f1", entry: "" }, operations: { id: "o1", entry: "" } };
const record = { ...recordOf({ file: { nodes } }), journal: done };
const fileWith = (more) => ({ ...record, file: { nodes, ...more } });

describe("the journal", () => {
  it("has no work once the record has its pages, or before it has any", () => {
    assert.equal(unfinishedWork(record, done), undefined);
    assert.equal(unfinishedWork({ ...record, journal: undefined }, done), undefined);
  });

  it("lets another update finish a change of settings, but adds and removes no node", () => {
    const barn = { ...nodes.barn, config: { debug: true } };
    const wanted = fileWith({
      k3s: { version: "v1.35" },
      nodes: { barn, shed: edge("worker", 3) },
    });
    const work = unfinishedWork(record, {
      ...done,
      file: { id: "f2", entry: fileEntry(record, wanted) },
    });
    assert.deepEqual(withUnfinishedFile(record, work.file).file, {
      k3s: { version: "v1.35" },
      nodes: { ...nodes, barn },
    });
  });

  it("keeps its entry while only nodes come and go, or workloads change", () => {
    const wanted = fileWith({ nodes: { main: nodes.main }, manifests: ["apps"] });
    assert.equal(fileEntry(record, wanted), "");
  });

  it("keeps its entry for keys that only a new machine reads", () => {
    const barn = { ...nodes.barn, image: "debian-13", cloudInit: "#cloud-config" };
    assert.equal(fileEntry(record, fileWith({ nodes: { ...nodes, barn } })), "");
  });

  it("stays open, with nothing to bring, after a failed change is called off", () => {
    const work = unfinishedWork(record, { ...done, file: { id: "f3", entry: "" } });
    assert.deepEqual(work, { file: undefined, operations: [] });
  });

  it("holds no backup's key or token", () => {
    const backup = { key: "sealed-with", token: "the-token" };
    const entry = operationsEntry([{ id: "1", kind: "restore", backup, staying: {} }]);
    assert.deepEqual(JSON.parse(entry), [{ id: "1", kind: "restore", staying: {} }]);
  });

  it("lets an operation take the place of one that it repeats", () => {
    const rotation = { id: "1", kind: "rotate-token" };
    const repair = { id: "2", kind: "repair", nodes: ["barn"] };
    const unfinished = [rotation, repair];
    assert.deepEqual(afterUnfinished(unfinished, { ...rotation, id: "3" }), {
      operation: rotation,
      unfinished: [repair],
    });
    assert.deepEqual(afterUnfinished(unfinished, { ...repair, id: "3" }), {
      operation: { ...repair, id: "3" },
      unfinished: [rotation],
    });
    const other = { id: "3", kind: "repair", nodes: ["main"] };
    assert.deepEqual(afterUnfinished(unfinished, other), { operation: other, unfinished });
  });
});
