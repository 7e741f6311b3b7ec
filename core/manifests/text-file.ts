import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { decode } from "whatwg-encoding";
import { inMebibytes, limits } from "./limits";

/** As kubectl reads a file: UTF-8, or UTF-16 with a byte-order mark. */
export function readText(file: string): string {
  if (statSync(file).size > limits.bytes)
    throw new Error(`is larger than ${inMebibytes(limits.bytes)}`);
  const bytes = readFileSync(file);
  const text = decode(bytes, "UTF-8");
  if (text.includes("\uFFFD") && !isUtf8(bytes))
    throw new Error("is not UTF-8 text; save it as UTF-8");
  return text;
}
