import assert from "node:assert/strict";
import { Lookups } from "../../../../dist/components/clouds/lookups.js";

describe("Lookups", () => {
  it("asks its provider each question once", async () => {
    const lookups = new Lookups("Hetzner", "the provider");
    const asked = [];
    const find = (wanted) => lookups.find(wanted, "", async (opts) => asked.push(opts.provider));
    assert.deepEqual(await Promise.all(["a", "b", "a"].map(find)), [1, 2, 1]);
    assert.deepEqual(asked, ["the provider", "the provider"]);
  });

  it("fails with the place, the fix and the provider's reason, and no stack", async () => {
    const answer = new Lookups("Hetzner").find('the network "lab"', "Check network.", () =>
      Promise.reject(new Error("1 error occurred:\n\t* not found")),
    );
    const message =
      'Hetzner: cannot find the network "lab". Check network.\n  The provider said: 1 error occurred: * not found';
    await assert.rejects(answer, { message, stack: message, code: "invalid-input" });
  });
});
