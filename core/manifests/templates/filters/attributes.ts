import { getItem } from "../python/members";
import { toText } from "../python/printing";
import { Undefined, type Value } from "../python/values";

/**
 * Reads what a filter's `attribute` names: a key, an index, or a path such as `labels.site`.
 * @param fallback for an item that lacks it; with None, that item's is undefined
 */
export function attributeGetter(attribute: Value, fallback: Value = null): (item: Value) => Value {
  if (attribute === null) return (item) => item;
  const name = toText(attribute);
  const path = name.split(".").map((part) => (/^-?\d+$/.test(part) ? BigInt(part) : part));
  return (item) => {
    let found: Value | undefined = item;
    for (const key of path) found = found === undefined ? found : getItem(found, key);
    return found === undefined ? (fallback ?? new Undefined(`an item's ${name}`)) : found;
  };
}
