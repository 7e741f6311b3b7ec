import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { checkout, folderWith } from "../../../support/files.mjs";

describe("the supervisor", () => {
  it("lets the engine of a killed caller save its work, then removes the workspace", async function () {
    this.timeout(15_000);
    const [workDir, saved] = [folderWith(), join(folderWith(), "saved")];
    const engine = `trap 'echo still talking; sleep 0.2; echo saved >"$0"; exit 1' INT; echo up; while :; do sleep 0.1; done`;
    const supervisor = [
      join(checkout, "dist/automation/engine/supervisor.js"),
      '{"isUpdate":true}',
      "sh",
      "-c",
      engine,
      saved,
    ];
    const start = `require("child_process").spawn(process.execPath, ${JSON.stringify(supervisor)}, { detached: true }).stdout.pipe(process.stdout)`;
    const caller = spawn(process.execPath, ["-e", start], { cwd: workDir });
    await once(caller.stdout, "data");
    caller.kill("SIGKILL");
    while (existsSync(workDir)) await sleep(50, null, { ref: false });
    assert.equal(readFileSync(saved, "utf8"), "saved\n");
  });

  it("removes what the engine's plugins leave in the temp folder", () => {
    const supervisor = join(checkout, "dist/automation/engine/supervisor.js");
    const argv = [supervisor, "{}", "sh", "-c", "mktemp"];
    const env = { ...process.env, TMPDIR: folderWith() };
    const left = String(
      spawnSync(process.execPath, argv, { cwd: folderWith(), env }).stdout,
    ).trim();
    assert.deepEqual([left.startsWith("/"), existsSync(left)], [true, false]);
  });

  it("gives a short command its input, and lets it run to its end", () => {
    const supervisor = join(checkout, "dist/automation/engine/supervisor.js");
    const argv = [supervisor, "{}", "sh", "-c", "cat; sleep 0.3; echo ended"];
    const { stdout } = spawnSync(process.execPath, argv, { cwd: folderWith(), input: "state " });
    assert.equal(String(stdout), "state ended\n");
  });
});
