import assert from "node:assert/strict";
import { chooseUpgrade } from "../../../../../dist/automation/operations/maintenance/upgrade.js";
import { running, stateOf } from "../../../support/states.mjs";

const next = "v1.35.0+k3s1";
// A release in the place of a channel, so that nothing is looked up.
const version = { upgradedTo: running };
const halfDone = {
  version,
  pages: { operations: [{ id: "1", kind: "upgrade", release: next, to: "v1.35" }] },
  releases: { main: next },
};

function choose(options, to) {
  const state = stateOf(options);
  return chooseUpgrade({ state, record: state.record }, to);
}

describe("upgrade", () => {
  it("has nothing to do where an earlier --to has put the cluster", async () => {
    assert.equal(await choose({ version }), undefined);
  });

  it("passes on what --to named", async () => {
    assert.deepEqual(await choose({ version }, next), { kind: "upgrade", release: next, to: next });
  });

  it("finishes a half-done upgrade", async () => {
    assert.deepEqual(await choose(halfDone), { kind: "upgrade", release: next, to: "v1.35" });
  });

  it("brings workers level that are behind", async () => {
    const { release } = await choose({ version, behind: { shed: "v1.33.7+k3s3" } });
    assert.equal(release, running);
  });

  it("calls off an upgrade only while no node has its release", async () => {
    assert.equal((await choose({ ...halfDone, releases: {} }, running)).release, running);
    await assert.rejects(choose(halfDone, running), /downgraded.*Finish it with "k3span up"/);
  });

  it("names the command that finishes an upgrade, before one to the minor version after it", async () => {
    await assert.rejects(choose(halfDone, "v1.36.0+k3s1"), /skips a minor[^]*"k3span up"/);
  });

  it("finishes the upgrade of a file that names a release, and begins none", async () => {
    const file = { k3s: { version: running } };
    const pages = { file: { k3s: { version: next }, nodes: {} } };
    assert.equal((await choose({ file, pages })).release, next);
    await assert.rejects(choose({ file }, next), /Change k3s.version there/);
  });
});
