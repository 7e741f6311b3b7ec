import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { putDurably } from "../core/durable-file";
import { K3spanError, messageOf } from "../core/errors";

/** Swaps in a whole file that only its owner can read, and keeps a link to it a link. */
export function writePrivateFile(file: string, text: string): void {
  const target = existsSync(file) ? realpathSync(file) : file;
  try {
    if (existsSync(target) && !statSync(target).isFile()) throw new Error("it is not a file");
    mkdirSync(path.dirname(target), { recursive: true, mode: 0o700 });
    putDurably(target, (draft) => writeFileSync(draft, text, { mode: 0o600 }));
  } catch (error) {
    throw new K3spanError("invalid-input", `Cannot write ${file}: ${messageOf(error)}`);
  }
}
