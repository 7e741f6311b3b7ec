// Pulumi reads a stack file before k3span does: 007 reaches it as 7, and no as text. Pulumi also
// writes 7 back whenever it saves the file, so such a number can only be refused.
import { basename } from "node:path";
import { problemsError } from "../errors";
import { fieldOf, type JsonObject } from "../objects";
import { valuePaths } from "../spec/workload-schemas";
import { isFileMode, isFlagWord, type TypedScalar, typedKey } from "../values/typed-scalars";
import type { PlainScalar, StackFile } from "./stack-file";

/** Where a number is taken for text. */
const textPlaces =
  /^(?:tags|registries|k3s\.config|(?:nodes|pools)\.(?:.+\.)?(?:labels|tags|config|registries))\./;

/** Refuses the labels, tags, k3s keys and values that would not arrive as they are written. */
export function checkSpelling(file: StackFile): void {
  const problems = file
    .plainScalars(isRespelt)
    .filter(({ path, source }) => {
      const place = path.join(".");
      if (place.startsWith("helm.") && isFileMode(path.at(-1) ?? "", source)) return false;
      return textPlaces.test(place) || valuePaths.test(place);
    })
    .map(({ path, line, isKey }) => {
      const subject = isKey ? "this key" : `${path.findLast((key) => !/^\d+$/.test(key))}'s value`;
      return {
        path: `line ${line}`,
        message: `YAML would change how ${subject} is spelt; put it in quotes`,
      };
    });
  if (problems.length > 0)
    throw problemsError("invalid-input", `${file.path} is not valid`, problems);
}

function isRespelt({ source, value }: Pick<PlainScalar, "source" | "value">): boolean {
  if (typeof value === "number") return String(value) !== source;
  // Pulumi's YAML also knows dates, 1_000 and 0b1.
  return /^(?:\d{4}-\d\d?-\d\d?(?:[Tt ]\d\d?:[\d:.Z+-]+)?|[-+]?\d[\d.]*_[\d_.]*|0b[01]+)$/.test(
    source,
  );
}

/** A copy of the config in which an unquoted `no` among the values differs from a quoted one again. */
export function withFlagWordsMarked(config: JsonObject, file: StackFile): JsonObject {
  const marked = structuredClone(config);
  for (const { path, source } of file.plainScalars((it) => isFlagWord(it.source))) {
    const place = path.join(".");
    // The config may have come from another file.
    if (!valuePaths.test(place) || fieldOf(marked, ...path) !== source) continue;
    const scalar: TypedScalar = { [typedKey]: source, place: `${basename(file.path)}: ${place}` };
    Object.assign(fieldOf(marked, ...path.slice(0, -1)) as object, {
      [path.at(-1) as string]: scalar,
    });
  }
  return marked;
}
