import assert from "node:assert/strict";
import { asApplied } from "../../../../dist/core/kube/ownership.js";

describe("an object as it is applied", () => {
  it("has no null field at any depth, which the provider would take for a change in every update", () => {
    const spec = { gone: null, rules: [{ name: "a", match: null }] };
    const object = { apiVersion: "example.com/v1", kind: "Thing", metadata: { name: "a" }, spec };
    assert.deepEqual(asApplied({ id: "Thing/a", object }, "k3s", true).spec, {
      rules: [{ name: "a" }],
    });
  });
});
