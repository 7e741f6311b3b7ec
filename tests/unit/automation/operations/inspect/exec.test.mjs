import assert from "node:assert/strict";
import { chooseNodes } from "../../../../../dist/automation/operations/inspect/exec.js";

const all = {
  main: { role: "master" },
  peer: { role: "ha" },
  "batch-10": { role: "worker", group: "batch" },
  "batch-2": { role: "worker", group: "batch" },
  barn: { role: "worker" },
};

describe("the nodes that exec runs on", () => {
  for (const [choice, nodes] of [
    [{}, ["barn", "batch-2", "batch-10", "main", "peer"]],
    [{ role: "ha" }, ["peer"]],
    [{ role: "server" }, ["main", "peer"]],
    [{ group: "batch" }, ["batch-2", "batch-10"]],
    [{ nodes: ["main", "Barn", "barn"] }, ["main", "barn"]],
  ]) {
    it(`are ${nodes} for ${JSON.stringify(choice)}`, () =>
      assert.deepEqual(chooseNodes(all, choice), nodes));
  }

  for (const [choice, message] of [
    [{ nodes: [] }, /list of nodes is empty/],
    [{ group: "" }, /no group/],
    [{ group: "bath" }, /Did you mean "batch"/],
    [{ role: "" }, /master, ha, server, worker/],
    [{ role: "worker", nodes: ["main"] }, /only one/],
  ]) {
    it(`are not guessed for ${JSON.stringify(choice)}`, () =>
      assert.throws(() => chooseNodes(all, choice), message));
  }
});
