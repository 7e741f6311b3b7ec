import { randomUUID } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { K3spanError, messageOf } from "../core/errors";

/** Swaps in a whole file that only its owner can read, and keeps a link to it a link. */
export function writePrivateFile(file: string, text: string): void {
  const target = existsSync(file) ? realpathSync(file) : file;
  const draft = `${target}.${randomUUID()}`;
  try {
    if (existsSync(target) && !statSync(target).isFile()) throw new Error("it is not a file");
    mkdirSync(path.dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(draft, text, { mode: 0o600 });
    renameSync(draft, target);
  } catch (error) {
    if (existsSync(draft)) rmSync(draft);
    throw new K3spanError("invalid-input", `Cannot write ${file}: ${messageOf(error)}`);
  }
}
