// `==`, `<` and `in`.
import { getItem } from "./members";
import {
  asText,
  isTuple,
  itemsOf,
  numberOf,
  omitted,
  plain,
  textOf,
  typeName,
  type Value,
} from "./values";

export function areEqual(a: Value, b: Value): boolean {
  if (a === omitted || b === omitted) return a === b;
  if (typeof a === "string" || typeof b === "string") {
    if (textOf(a) === textOf(b)) return true;
  }
  const [left, right] = [plain(a), plain(b)];
  if (left === right) return true;
  if (Array.isArray(left) && Array.isArray(right)) {
    const isAlike = left.length === right.length && isTuple(left) === isTuple(right);
    return isAlike && left.every((item, index) => areEqual(item, right[index] as Value));
  }
  if (left instanceof Map && right instanceof Map) {
    const isShared = ([key, item]: Parameters<typeof right.set>): boolean =>
      right.has(key) && areEqual(item, right.get(key) as Value);
    return left.size === right.size && [...left].every(isShared);
  }
  const number = numberOf(left);
  // Loose equality compares a bigint with a number exactly.
  return number !== undefined && number == numberOf(right);
}

/** Negative if `a` comes first. */
export function order(a: Value, b: Value): number {
  const [left, right] = [plain(a), plain(b)];
  if (Array.isArray(left) && Array.isArray(right) && isTuple(left) === isTuple(right)) {
    const shared = left.slice(0, right.length);
    const at = shared.findIndex((item, index) => !areEqual(item, right[index] as Value));
    return at < 0 ? left.length - right.length : order(left[at] as Value, right[at] as Value);
  }
  const areTexts = typeof left === "string" || typeof right === "string";
  const [first, second] = areTexts ? [textOf(a), textOf(b)] : [numberOf(a), numberOf(b)];
  if (first === undefined || second === undefined)
    throw new Error(`cannot compare ${typeName(a)} with ${typeName(b)}`);
  return first < second ? -1 : Number(first > second);
}

function contains(holder: Value, item: Value): boolean {
  if (holder instanceof Map) return getItem(holder, item) !== undefined;
  const text = textOf(holder);
  if (text !== undefined) return text.includes(asText(item));
  return itemsOf(holder).some((candidate) => areEqual(candidate, item));
}

export const comparisons: Readonly<Record<string, (a: Value, b: Value) => boolean>> = {
  "==": areEqual,
  "!=": (a, b) => !areEqual(a, b),
  "<": (a, b) => order(a, b) < 0,
  "<=": (a, b) => order(a, b) <= 0,
  ">": (a, b) => order(a, b) > 0,
  ">=": (a, b) => order(a, b) >= 0,
  in: (a, b) => contains(b, a),
  "not in": (a, b) => !contains(b, a),
};
