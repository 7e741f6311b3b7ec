// Pulumi reads a stack file before k3span does, and 007 reaches it as 7.
import { isPair, isScalar, type Scalar, visit } from "yaml";
import { type Problem, problemsError } from "../errors";
import type { StackFile } from "./stack-file";

/** Where a number is taken for text. */
const textPlaces = /^config\.k3span:(?:tags|k3s\.config|nodes\.(?:.+\.)?(?:labels|tags|config))\./;

/** Refuses the labels, tags and k3s keys that would not arrive as they are written. */
export function checkSpelling(file: StackFile): void {
  const problems: Problem[] = [];
  visit(file.document, {
    Scalar(position, scalar, ancestors) {
      if (position === "key" || !isRespelt(scalar)) return;
      const keys = ancestors.filter(isPair).map(({ key }) => (isScalar(key) ? key.source : ""));
      if (!textPlaces.test(keys.join("."))) return;
      problems.push({
        path: `line ${file.lineAt(scalar.range?.[0] ?? 0)}`,
        message: `YAML would change how ${keys.at(-1)}'s value is spelt; put it in quotes`,
      });
    },
  });
  if (problems.length > 0)
    throw problemsError("invalid-input", `${file.path} is not valid`, problems);
}

function isRespelt({ type, tag, source = "", value }: Scalar): boolean {
  if (type !== "PLAIN" || tag) return false;
  if (typeof value === "number") return String(value) !== source;
  // Pulumi's YAML also knows dates, 1_000 and 0b1.
  return /^(?:\d{4}-\d\d?-\d\d?(?:[Tt ]\d\d?:[\d:.Z+-]+)?|[-+]?\d[\d.]*_[\d_.]*|0b[01]+)$/.test(
    source,
  );
}
