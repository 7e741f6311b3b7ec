import assert from "node:assert/strict";
import { nextVersion, releaseOf, releasesRun } from "../../../../dist/core/lifecycle/release.js";
import { refuseToStrand } from "../../../../dist/core/lifecycle/version-skew.js";

const [v33, v34, v35] = ["v1.33.7+k3s3", "v1.34.3+k3s1", "v1.35.3+k3s1"];
const stable = { requested: "stable", release: v33 };
const upgraded = { requested: "stable", release: v34, upgradedTo: "v1.34", earlier: [v33] };

describe("the cluster's release", () => {
  // prettier-ignore
  for (const [what, last, requested, resolved, upgrade, expected] of [
    ["is the channel's at first", undefined, "stable", v33, undefined, stable],
    ["stays while the channel moves on", stable, "stable", v34, undefined, stable],
    ["follows upgrade --to", stable, "stable", v33, { release: v34, to: "v1.34" }, upgraded],
    ["stays after that", upgraded, "stable", v33, undefined, upgraded],
    ["stays under an older channel", upgraded, "v1.33", v33, undefined, { ...upgraded, requested: "v1.33" }],
    ["follows a newer channel", upgraded, "v1.35", v35, undefined, { requested: "v1.35", release: v35, earlier: [v33, v34] }],
    ["is an exact one, whatever is unfinished", stable, v33, v33, { release: v34 }, { requested: v33, release: v33 }],
  ]) {
    it(what, () => {
      const version = nextVersion(last, { requested, resolved }, upgrade);
      assert.deepEqual(JSON.parse(JSON.stringify(version)), expected);
    });
  }

  it("is remembered for each minor version that a worker may catch up through", async () => {
    const version = nextVersion(upgraded, { requested: v35, resolved: v35 });
    assert.equal(await releaseOf("v1.34", releasesRun(version)), v34);
  });

  it("leaves no worker more than three minor versions behind", () => {
    const memory = { nodes: { barn: { behind: { release: "v1.31.9+k3s1" } }, shed: {} } };
    refuseToStrand(memory, ["barn", "shed"], v34);
    refuseToStrand(memory, ["shed"], v35);
    assert.throws(() => refuseToStrand(memory, ["barn", "shed"], v35), {
      code: "refused",
      message: /node barn: still has k3s v1\.31\.9/,
    });
  });
});
