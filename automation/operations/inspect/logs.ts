import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { maskSecrets } from "../../../core/errors";
import { parse } from "../../../core/spec/parse";
import { wholeNumber } from "../../../core/values/schemas";
import type { Context } from "../../context";
import { type NodeOptions, shellOf } from "./ssh";

export interface LogsOptions extends NodeOptions {
  /** How many of the last lines. @default 100 */
  readonly lines?: number | string | undefined;
  /** Hears of those lines and all later ones, until the call is aborted. */
  readonly follow?: ((line: string) => void) | undefined;
}

export interface LogsResult {
  /** k3s's journal, with the node's tokens masked. */
  readonly lines: string[];
}

export async function logs(context: Context, options: LogsOptions): Promise<LogsResult> {
  const { follow } = options;
  const count = parse(wholeNumber(0, 1_000_000), options.lines ?? 100, "The number of lines");
  const shell = await shellOf(context, options);
  const secrets = String(shell.data.secrets ?? "").split("\n");
  const masked = (line: string): string => maskSecrets(line, secrets);

  const output = follow && new PassThrough();
  if (output) createInterface(output).on("line", (line) => follow(masked(line)));
  const text = await shell.run("logs", "look", {
    data: { lines: count, follow: follow !== undefined },
    output,
    timeLimit: follow ? 0 : 120,
  });
  return { lines: text.split("\n").slice(0, -1).map(masked) };
}
