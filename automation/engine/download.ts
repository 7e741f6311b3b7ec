import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { type ScriptName, scriptResult } from "../../core/host/script";
import type { RemoteShell, RunOptions } from "../../core/host/runner";

/** The bytes that a script prints in base64, as results named `part`. Throws if the script fails. */
export async function* download(
  shell: RemoteShell,
  script: ScriptName,
  action: string,
  options: RunOptions,
): AsyncGenerator<Buffer> {
  const output = new PassThrough();
  const run = shell.run(script, action, { ...options, output });
  const end = (): void => void output.end();
  run.then(end, end);
  try {
    for await (const line of createInterface(output))
      yield Buffer.from(scriptResult(line, "part") ?? "", "base64");
  } finally {
    // A reader that gives up must not hold the script up.
    output.resume();
  }
  await run;
}
