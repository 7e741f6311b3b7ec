import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { decode } from "whatwg-encoding";

export const mebibyte = 1024 * 1024;
export const maxFileBytes = 32 * mebibyte;

export function inMebibytes(bytes: number): string {
  return `${bytes / mebibyte} MiB`;
}

export function readText(file: string, maxBytes = maxFileBytes): string {
  checkLength(statSync(file).size, maxBytes);
  return decodeText(readFileSync(file));
}

export function checkLength(bytes: number, maxBytes: number): void {
  if (bytes > maxBytes) throw new Error(`is larger than ${inMebibytes(maxBytes)}`);
}

/** As kubectl reads a file: UTF-8, or UTF-16 with a byte-order mark. */
export function decodeText(bytes: Buffer): string {
  const text = decode(bytes, "UTF-8");
  if (text.includes("\uFFFD") && !isUtf8(bytes))
    throw new Error("is not UTF-8 text; save it as UTF-8");
  // YAML takes a lone CR for a line's end, and not every parser of it does.
  return text.replace(/\r(?!\n)/g, "\n");
}
