import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { pruneStacks } from "../../../../dist/automation/engine/history.js";
import { folderWith } from "../../../support/files.mjs";

const times = Array.from(
  { length: 13 },
  (_, n) => `17000000${String(n).padStart(2, "0")}000000000`,
);
const filesOf = (stack, some) =>
  some.flatMap((time) => [
    `.pulumi/backups/k3span/${stack}/${stack}.${time}.json`,
    `.pulumi/history/k3span/${stack}/${stack}-${time}.checkpoint.json`,
    `.pulumi/history/k3span/${stack}/${stack}-${time}.checkpoint.json.attrs`,
    `.pulumi/history/k3span/${stack}/${stack}-${time}.history.json`,
  ]);

describe("pruneStacks", () => {
  it("keeps a stack's last ten updates, and all that is not an update of that stack", async () => {
    const others = [...filesOf("farm-2", times), ".pulumi/history/k3span/farm/notes.json"];
    const all = [...filesOf("farm", times), ...others];
    const root = folderWith(Object.fromEntries(all.map((file) => [file, ""])));
    const env = { PULUMI_BACKEND_URL: `file://${root}?no_tmp_dir=true` };
    for (const dryRun of [true, false])
      assert.deepEqual(await pruneStacks(env, ["farm"], { dryRun }), [
        { stack: "farm", updates: 3, backups: 3 },
      ]);
    assert.deepEqual(
      readdirSync(root, { recursive: true })
        .filter((file) => file.includes(".json"))
        .sort(),
      [...filesOf("farm", times.slice(3)), ...others].sort(),
    );
  });

  it("keeps more entries than copies of the state, when asked to", async () => {
    const root = folderWith(Object.fromEntries(filesOf("farm", times).map((file) => [file, ""])));
    await pruneStacks({ PULUMI_BACKEND_URL: `file://${root}` }, ["farm"], { entries: 12 });
    const entries = filesOf("farm", times.slice(1, 3)).filter((it) => it.endsWith(".history.json"));
    assert.deepEqual(
      readdirSync(root, { recursive: true })
        .filter((file) => file.includes(".json"))
        .sort(),
      [...filesOf("farm", times.slice(3)), ...entries].sort(),
    );
  });

  it("says why it cannot prune Pulumi Cloud, or a bucket of another kind than S3", async () => {
    await assert.rejects(pruneStacks({}, ["farm"]), /Pulumi Cloud keeps the history itself/);
    await assert.rejects(
      pruneStacks({ PULUMI_BACKEND_URL: "gs://b" }, ["farm"]),
      /gs:.*lifecycle rule/,
    );
  });
});
