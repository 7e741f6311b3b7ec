// Files that are whole or absent after a full disk or a power cut.
import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, openSync, rmSync, renameSync } from "node:fs";
import path from "node:path";

/**
 * Has `make` write a draft beside `file`, and puts that in its place once it is on the disk.
 * @param place a link, in the place of a rename, fails if the file exists
 */
export function putDurably(
  file: string,
  make: (draft: string) => void,
  place: (draft: string, file: string) => void = renameSync,
): void {
  const draft = `${file}.${randomUUID()}`;
  try {
    make(draft);
    flush(draft);
    place(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
  flush(path.dirname(file));
}

/** Waits until a file, or a folder's entries, are on the disk. */
export function flush(fileOrFolder: string): void {
  let descriptor: number | undefined;
  try {
    fsyncSync((descriptor = openSync(fileOrFolder, "r")));
  } catch (error) {
    const isUnsupported = /^(EINVAL|EISDIR|EPERM|EACCES|ENOTSUP)$/.test(codeOf(error));
    if (!isUnsupported) throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Such as ENOENT, for an error of the system's. */
export function codeOf(error: unknown): string {
  return String((error as NodeJS.ErrnoException | undefined)?.code);
}
