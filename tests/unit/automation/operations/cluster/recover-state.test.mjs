import assert from "node:assert/strict";
import { existsSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { refuseDamaged } from "../../../../../dist/automation/engine/damage.js";
import { ClusterManager } from "../../../../../dist/automation/index.js";
import { StateFiles } from "../../../../../dist/core/state/state-files.js";
import { folderWith } from "../../../../support/files.mjs";

/** The state after `step` steps. */
function stateAt(step, stack = "farm") {
  const latest = { manifest: { time: new Date(step * 1000) }, resources: Array(step).fill({}) };
  return JSON.stringify({
    version: 3,
    checkpoint: { stack: `organization/k3span/${stack}`, latest },
  });
}

const stateFile = "stacks/k3span/farm.json";
const inHistory = (step) => `history/k3span/farm/farm-170000000${step}000000000.checkpoint.json`;
const cutShort = stateAt(9).slice(0, -1);

function backendWith(contents) {
  const entries = Object.entries(contents).map(([name, text]) => [`.pulumi/${name}`, text]);
  const root = folderWith(Object.fromEntries(entries));
  for (const [name] of entries) utimesSync(join(root, name), 0, 0);
  const manager = new ClusterManager({
    home: folderWith(),
    env: { PULUMI_BACKEND_URL: `file://${root}` },
  });
  const files = new StateFiles(root, "farm");
  return {
    files,
    recover: async (options) =>
      (await manager.recoverState({ cluster: "farm", ...options })).repairs,
    state: () => readFileSync(files.state, "utf8"),
    /** As Pulumi does. */
    save(text) {
      writeFileSync(`${files.state}.tmp`, text);
      renameSync(`${files.state}.tmp`, files.state);
    },
  };
}

describe("recovering a state", () => {
  it("brings back the last that was whole while it was guarded, and keeps the damaged one", async () => {
    const { files, save, recover, state } = backendWith({
      [stateFile]: stateAt(1),
      [`${stateFile}.bak`]: "",
      [inHistory(1)]: stateAt(1),
    });
    const keepLast = files.guard();
    save(stateAt(2));
    while (readFileSync(files.aside("whole"), "utf8") !== stateAt(2)) await sleep(10);
    save(cutShort);
    keepLast();
    assert.throws(
      () => refuseDamaged(files),
      /farm\.json is damaged.*"k3span recover-state --cluster farm"/,
    );

    const planned = await recover({ dryRun: true });
    assert.equal(state(), cutShort);
    assert.deepEqual(await recover(), planned);
    assert.deepEqual(
      [state(), readFileSync(files.aside("damaged"), "utf8")],
      [stateAt(2), cutShort],
    );
    assert.deepEqual(await recover(), []);
  });

  it("takes the newest whole copy that Pulumi itself has left", async () => {
    for (const [newest, copies] of [
      [3, { [`${stateFile}.bak`]: stateAt(3), [inHistory(2)]: stateAt(2) }],
      [2, { [`${stateFile}.bak`]: stateAt(1), [inHistory(2)]: stateAt(2), [inHistory(3)]: "" }],
      [1, { [inHistory(1)]: stateAt(1), [inHistory(2)]: stateAt(2, "before-a-rename") }],
      [4, { "backups/k3span/farm/farm.1700000004000000000.json": stateAt(4) }],
    ]) {
      const { recover, state } = backendWith({ [stateFile]: "\0\0\0", ...copies });
      await recover();
      assert.equal(state(), stateAt(newest));
    }
  });

  it("reads a compressed state", async () => {
    const whole = gzipSync(stateAt(1));
    const { recover, files } = backendWith({
      [`${stateFile}.gz`]: whole.subarray(0, -9),
      [`${stateFile}.gz.bak`]: whole,
    });
    await recover();
    assert.deepEqual(readFileSync(files.state), whole);
  });

  it("does not take a state that has vanished for a cluster that never was", async () => {
    const { files, recover, state } = backendWith({ [stateFile]: stateAt(1) });
    files.guard();
    rmSync(files.state);
    assert.throws(() => refuseDamaged(files), /farm\.json is missing/);
    await recover();
    assert.equal(state(), stateAt(1));
  });

  it("mends the small files and the cluster's sets, and leaves what is whole or another cluster's", async () => {
    const { recover, state, files } = backendWith({
      [stateFile]: stateAt(1),
      [`${stateFile}.attrs`]: "",
      [`${stateFile}.bak`]: stateAt(2),
      "meta.yaml": "",
      "locks/organization/k3span/farm/empty.json": "",
      "locks/organization/k3span/farm/held.json": '{"pid":1}',
      "history/k3span/farm/farm-1.history.json": "",
      "stacks/k3span/farm.manifests.web.json": "",
      "stacks/k3span/farm.manifests.web.json.bak": stateAt(1, "farm.manifests.web"),
      "stacks/k3span/farm-2.json": "",
    });
    assert.deepEqual(
      (await recover()).map(({ file, action }) => `${basename(file)} ${action}`),
      [
        "meta.yaml rewritten",
        "farm.json.attrs deleted",
        "empty.json deleted",
        "farm-1.history.json deleted",
        "farm.manifests.web.json restored",
      ],
    );
    assert.equal(state(), stateAt(1));
    assert.ok(existsSync(join(files.folder("locks/organization"), "held.json")));
  });

  it("changes nothing when there is no whole copy", async () => {
    const { recover, state } = backendWith({
      [stateFile]: cutShort,
      [`${stateFile}.bak`]: cutShort,
    });
    await assert.rejects(recover(), /farm\.json is damaged, and the backend has no whole copy/);
    await assert.rejects(recover({ cluster: "form" }), /Did you mean "farm"/);
    assert.equal(state(), cutShort);
  });
});
