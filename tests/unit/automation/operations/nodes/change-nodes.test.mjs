import assert from "node:assert/strict";
import {
  canTarget,
  checkChange,
} from "../../../../../dist/automation/operations/nodes/change-nodes.js";
import { edge } from "../../../support/records.mjs";
import { running, stateOf } from "../../../support/states.mjs";

const add = { add: { nodes: { loft: edge("worker", 9) } } };
const during = (kind) => ({ pages: { operations: [{ id: "1", kind, release: "v1.35.0+k3s1" }] } });

describe("adding a worker", () => {
  for (const [when, options, isTargeted] of [
    ["all is done", {}, true],
    ["an upgrade is unfinished", during("upgrade"), true],
    ["a worker is behind", { behind: { shed: running } }, true],
    ["a rotation of the tokens is unfinished", during("rotate-token"), false],
    ["a server is behind", { behind: { main: running } }, false],
  ])
    it(`${isTargeted ? "touches no other node" : "finishes the other work"} when ${when}`, () =>
      assert.equal(canTarget(["loft"], stateOf(options), add), isTargeted));

  it("is refused during a restore, as is a removal, before advice that could not be followed", () => {
    const state = stateOf({ ...during("restore"), file: {} });
    for (const change of [add, { remove: ["barn"] }])
      assert.throws(() => checkChange(state, change), /Finish it with "k3span restore"/);
  });
});
