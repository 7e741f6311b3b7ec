// Runs Pulumi's CLI for a caller, in a session of its own: `keeper.js PULUMI ARGS…`.
// When stdin ends, because the caller gave up or was killed, the engine gets one SIGINT. It then
// finishes the steps under way, saves them and frees the lock, so no new machine is forgotten.
import { spawn } from "node:child_process";
import { rmSync } from "node:fs";

const [command = "", ...args] = process.argv.slice(2);
const caller = process.ppid;
const workDir = process.cwd();
const engine = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"] });

for (const name of ["stdout", "stderr"] as const) {
  // Relayed, since the engine would die of a closed pipe.
  process[name].on("error", () => undefined);
  engine[name].on("data", (chunk: Buffer) => process[name].write(chunk));
}
process.stdin.on("end", () => engine.kill("SIGINT")).resume();
engine.on("error", (error) => console.error(`error: ${error.message}`));
engine.on("exit", (code) => {
  process.exitCode = code ?? 1;
  process.stdin.destroy();
  if (process.ppid !== caller) rmSync(workDir, { recursive: true, force: true });
  // The plugins of a killed engine hold its pipes open.
  setTimeout(() => process.exit(), 1000).unref();
});
