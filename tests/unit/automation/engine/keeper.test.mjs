import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { checkout, folderWith } from "../../../support/files.mjs";

describe("the keeper", () => {
  it("lets the engine of a killed caller save its work, then removes the workspace", async function () {
    this.timeout(15_000);
    const [workDir, saved] = [folderWith(), join(folderWith(), "saved")];
    const engine = `trap 'echo still talking; sleep 0.2; echo saved >"$0"; exit 1' INT; echo up; while :; do sleep 0.1; done`;
    const keeper = [join(checkout, "dist/automation/engine/keeper.js"), "sh", "-c", engine, saved];
    const start = `require("child_process").spawn(process.execPath, ${JSON.stringify(keeper)}, { detached: true }).stdout.pipe(process.stdout)`;
    const caller = spawn(process.execPath, ["-e", start], { cwd: workDir });
    await once(caller.stdout, "data");
    caller.kill("SIGKILL");
    while (existsSync(workDir)) await sleep(50, null, { ref: false });
    assert.equal(readFileSync(saved, "utf8"), "saved\n");
  });
});
