// `a.b`, `a[b]` and `a[b:c:d]`.
import {
  asInteger,
  asKey,
  Instance,
  isTuple,
  itemsOf,
  mismatch,
  numberOf,
  plain,
  textOf,
  tuple,
  type Value,
} from "./values";

/** A pair from `groupby`, whose two parts have names too. */
export class Group extends Array<Value> {
  static readonly fields: readonly unknown[] = ["grouper", "list"];
  static override get [Symbol.species](): ArrayConstructor {
    return Array;
  }
}

/** Undefined, JavaScript's own, where there is none. */
export function getItem(holder: Value, key: Value): Value | undefined {
  if (holder instanceof Instance) return holder.attributes.get(asKey(key));
  if (holder instanceof Map) {
    const own = asKey(key);
    // The keys of values are text, even where they look like numbers.
    return holder.get(typeof own === "bigint" && !holder.has(own) ? String(own) : own);
  }
  if (holder instanceof Group && Group.fields.includes(key))
    return holder[Group.fields.indexOf(key)];
  const index = numberOf(key);
  if (typeof index !== "bigint") return undefined;
  return (Array.isArray(holder) ? holder : [...(textOf(holder) ?? "")]).at(Number(index));
}

export function getSlice(
  holder: Value,
  start: Value = null,
  stop: Value = null,
  stride: Value = null,
): Value {
  const text = textOf(holder);
  if (text === undefined && !Array.isArray(holder)) throw mismatch("a list or text", holder);
  const items = itemsOf(text ?? holder);
  const step = plain(stride) === null ? 1 : asInteger(stride);
  if (step === 0) throw new Error("a slice's step cannot be zero");

  const [lowest, highest] = step > 0 ? [0, items.length] : [-1, items.length - 1];
  const position = (bound: Value, fallback: number): number => {
    if (plain(bound) === null) return fallback;
    const index = asInteger(bound);
    return Math.min(highest, Math.max(lowest, index < 0 ? index + items.length : index));
  };
  const first = position(start, step > 0 ? lowest : highest);
  const end = position(stop, step > 0 ? highest : lowest);
  const length = Math.max(0, Math.ceil((end - first) / step));
  const chosen = Array.from({ length }, (_, count) => items[first + count * step] as Value);
  if (text !== undefined) return (chosen as string[]).join("");
  return isTuple(holder) ? tuple(chosen) : chosen;
}
