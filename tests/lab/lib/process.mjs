import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** The caller's PATH, plus the folders of system tools that it may lack. */
export const systemPath = () => [process.env.PATH, "/usr/sbin", "/sbin"].join(delimiter);

export const findProgram = (name) =>
  systemPath()
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

/** Feeds a child its input and resolves to its exit code and output. */
export async function collect(child, input) {
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (output[stream] += text));
  }
  // A child may exit without reading its input.
  child.stdin.on("error", () => {}).end(input);
  const [code, signal] = await once(child, "close");
  return { code: code ?? 128 + constants.signals[signal], ...output };
}

/** Runs a program that must succeed, and resolves to its stdout. */
export async function run([program, ...args], { input, env, cwd } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, PATH: systemPath(), ...env } });
  const { code, stdout, stderr } = await collect(child, input);
  if (code !== 0) {
    const ending = lastLines(stderr.trim() || stdout);
    throw new Error(`${[program, ...args].join(" ")} exited with ${code}:\n${ending}`);
  }
  return stdout;
}

/** Starts a program that outlives this process. */
export function startDetached([program, ...args], logFile) {
  const output = openSync(logFile, "a");
  const child = spawn(program, args, {
    cwd: "/",
    detached: true,
    env: { PATH: systemPath() },
    stdio: ["ignore", output, output],
  });
  closeSync(output);
  child.unref();
  return child;
}

export const hasExited = (child) => child.exitCode !== null || child.signalCode !== null;

export const lastLines = (text) => text.trimEnd().split("\n").slice(-20).join("\n");

export async function waitUntil(what, seconds, check) {
  const deadline = Date.now() + seconds * 1000;
  while (!(await check())) {
    if (Date.now() > deadline) throw new Error(`Waited ${seconds} s for ${what}.`);
    await sleep(100);
  }
}

/** Like Promise.all, but nothing is still at work when it rejects, so cleaning up is safe. */
export async function allFinished(promises) {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
