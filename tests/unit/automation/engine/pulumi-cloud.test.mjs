import assert from "node:assert/strict";
import { createContext } from "../../../../dist/automation/context.js";
import { lockHolders } from "../../../../dist/automation/engine/locks.js";
import { Workspace } from "../../../../dist/automation/engine/workspace.js";
import { folderWith } from "../../../support/files.mjs";

/** A workspace on Pulumi Cloud, whose CLI gives these answers by its first two words. */
function workspaceWith(answers, stackFile = "") {
  const dir = folderWith({ "Pulumi.farm.yaml": stackFile });
  const env = { PULUMI_BACKEND_URL: "https://api.example" };
  const workspace = new Workspace(createContext({ dir, env, home: folderWith() }), folderWith());
  const calls = [];
  const cli = async (args) => (
    calls.push(args.slice(0, 3).join(" ")),
    JSON.stringify(answers[args.slice(0, 2).join(" ")])
  );
  workspace.runner = { cli, read: cli, write: (_, args) => cli(args) };
  return { workspace, calls };
}

describe("a stack on Pulumi Cloud", () => {
  it("counts as locked while the list shows an update, since making it takes no lock there", async () => {
    const listing = (updateInProgress) =>
      workspaceWith({ "stack ls": [{ name: "farm", updateInProgress }] }).workspace;
    await listing(false).refuseIfLocked("farm");
    assert.deepEqual(await listing(true).refuseIfLocked("farm").catch(lockHolders), []);
  });

  it("gives the variables of its file's environments to work outside it", async () => {
    const opened = { "env open": { environmentVariables: { HCLOUD_TOKEN: "token" } } };
    for (const file of ["environment: [ops/clouds]", "environment: { imports: [ops/clouds] }"]) {
      const { workspace, calls } = workspaceWith(opened, file);
      assert.deepEqual(await workspace.environmentVariables("farm"), { HCLOUD_TOKEN: "token" });
      assert.deepEqual(calls, ["env open ops/clouds"]);
    }
  });

  it("is previewed there, and not in a throwaway backend, if its file has environments", async () => {
    const { workspace, calls } = workspaceWith({}, "environment: [ops/clouds]");
    await workspace.createForPreview("farm");
    assert.deepEqual([calls, workspace.borrowedStacks], [["stack init --no-select"], ["farm"]]);
  });
});
