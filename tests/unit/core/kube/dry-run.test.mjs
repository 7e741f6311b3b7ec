import assert from "node:assert/strict";
import { describeFaults, tryOut } from "../../../../dist/core/kube/dry-run.js";
import { object } from "../../support/workloads.mjs";

const deployment = (spec) => JSON.parse(object("apps/v1 Deployment", "shop/web", { spec }));
const invalid = (field, message) => ({
  code: 422,
  message,
  details: { causes: [{ field, message }] },
});
const refusing = (refusal) => ({
  refusal: async (it) => refusal(it),
  takesJsonPatch: async () => true,
});
const trial = (refusal, wanted, live) => tryOut(refusing(refusal), wanted, live, "us");

describe("an object's dry run", () => {
  it("finds the defaulted field that the manifest rules out", async () => {
    const forbidden = () =>
      invalid(
        "spec.strategy.rollingUpdate",
        "Forbidden: may not be specified when strategy `type` is 'Recreate'",
      );
    const live = deployment({
      strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: "25%" } },
    });
    const firstPatch = [{ op: "replace", path: "/spec/strategy", value: { type: "Recreate" } }];
    for (const strategy of [{ type: "Recreate" }, { type: "Recreate", rollingUpdate: null }])
      assert.deepEqual(await trial(forbidden, deployment({ strategy }), live), {
        recreateFor: [],
        firstPatch,
        faults: [],
      });
    const own = deployment({ strategy: { type: "Recreate", rollingUpdate: {} } });
    assert.equal((await trial(forbidden, own, live)).faults.length, 1);
  });

  it("is made in another namespace while its own is still to come", async () => {
    const refusal = ({ metadata }) =>
      metadata.namespace === "shop"
        ? { code: 404, message: 'namespaces "shop" not found' }
        : invalid("spec.selector", "Required value");
    assert.deepEqual((await trial(refusal, deployment({}))).faults, [
      { field: "spec.selector", message: "Required value" },
    ]);
  });

  it("lets through what the same update may yet change", async () => {
    for (const refusal of [
      { code: 403, message: "exceeded quota" },
      { code: 500, message: "failed calling webhook" },
      invalid("", "ValidatingAdmissionPolicy 'a' denied request"),
      invalid("spec.ports[0].nodePort", "provided port is already allocated"),
    ])
      assert.deepEqual((await trial(() => refusal, deployment({}))).faults, []);
  });

  it("repeats no value that may be a secret", () =>
    assert.equal(
      describeFaults([{ field: "data[a]", message: 'Invalid value: "hush": too short' }], true),
      "data[a]: Invalid value",
    ));
});
