// Stops a k3span command at a chosen step, as a user, a supervisor or a power cut would.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../../support/files.mjs";

function withDescendants(pid) {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap(
      (task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? [],
    );
    return [Number(pid), ...children.flatMap(withDescendants)];
  } catch {
    return [Number(pid)];
  }
}

export const ways = {
  "Ctrl-C": (pid) => process.kill(-pid, "SIGINT"),
  "kill -9 of its process group": (pid) => process.kill(-pid, "SIGKILL"),
  "kill -9 of the engine too": (pid) => {
    for (const each of withDescendants(pid)) {
      try {
        process.kill(each, "SIGKILL");
      } catch {
        // It ended in between.
      }
    }
  },
};

/** Starts the command. Its `stderr` grows as it prints. */
export function start(cluster, args) {
  const argv = ["node", join(checkout, "automation/k3span.js"), ...args, "--cluster", cluster.name];
  const child = cluster.lab.spawn(argv, { cwd: cluster.dir, env: cluster.env, detached: true });
  const running = { child, pid: child.pid, stderr: "", ended: once(child, "close") };
  child.stdout.resume();
  child.stderr.on("data", (chunk) => (running.stderr += chunk));
  return running;
}

/** Whether its stderr comes to match `step` before it ends. */
export function reaches(running, step) {
  const reached = new Promise((resolve) =>
    running.child.stderr.on("data", () => step.test(running.stderr) && resolve(true)),
  );
  return Promise.race([reached, running.ended.then(() => false)]);
}

export async function startUntil(cluster, args, step) {
  const running = start(cluster, args);
  await reaches(running, step);
  assert.match(running.stderr, step);
  return running;
}

export async function interrupt(cluster, args, step, way) {
  const running = await startUntil(cluster, args, step);
  ways[way](running.pid);
  const [code] = await running.ended;
  return { code, stderr: running.stderr };
}
