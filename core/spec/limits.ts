// Bounds on what a user's data may grow to, so that a slip is refused before it fills the memory.
import { K3spanError } from "../errors";

const maxDepth = 100;
const maxMebibytes = 16;

/** Counts a value as often as it is referred to, so YAML's aliases are counted in full. */
export function checkSize(data: unknown): void {
  let room = maxMebibytes * 2 ** 20;
  const measure = (value: unknown, depth: number): void => {
    room -= 8 + (typeof value === "string" ? value.length : 0);
    if (room < 0) refuse(`are larger than ${maxMebibytes} MiB, with their aliases written out`);
    if (typeof value !== "object" || value === null) return;
    if (depth >= maxDepth) refuse(`are nested more than ${maxDepth} deep`);
    for (const [key, inner] of Object.entries(value)) {
      room -= key.length;
      measure(inner, depth + 1);
    }
  };
  measure(data, 0);
}

function refuse(how: string): never {
  throw new K3spanError("invalid-input", `The settings ${how}.`);
}
