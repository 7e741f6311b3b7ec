import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { pruneHistory } from "../../../../dist/automation/engine/history.js";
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

describe("pruneHistory", () => {
  it("keeps a stack's last ten updates, and all that is not an update of that stack", async () => {
    const others = [...filesOf("farm-2", times), ".pulumi/history/k3span/farm/notes.json"];
    const all = [...filesOf("farm", times), ...others];
    const root = folderWith(Object.fromEntries(all.map((file) => [file, ""])));
    await pruneHistory({ PULUMI_BACKEND_URL: `file://${root}?no_tmp_dir=true` }, "farm");
    assert.deepEqual(
      readdirSync(root, { recursive: true })
        .filter((file) => file.includes(".json"))
        .sort(),
      [...filesOf("farm", times.slice(3)), ...others].sort(),
    );
  });
});
