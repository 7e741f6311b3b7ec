// Jinja's filters for lists and maps. Where Jinja gives a generator, these give a list.
import { checkListLength } from "../meter";
import { add } from "../python/arithmetic";
import { areEqual, order } from "../python/comparisons";
import { Group } from "../python/members";
import { joinMapped, repr, toText } from "../python/printing";
import { withSignature } from "../python/signature";
import { reversed } from "../python/text-methods";
import {
  asDict,
  asInteger,
  type Callable,
  isTrue,
  itemsOf,
  numberOf,
  pairsOf,
  textOf,
  tuple,
  Undefined,
  type Value,
} from "../python/values";
import { attributeGetter } from "./attributes";

type KeyOf = (item: Value) => Value;

/** `body` gets the items of the filter's subject, and then its arguments. */
function listFilter(
  parameters: string,
  body: (items: Value[], ...args: Value[]) => Value,
): Callable {
  return withSignature(`value ${parameters}`, (value, ...args) =>
    body(itemsOf(textOf(value) ?? value), ...args),
  );
}

function comparableBy(keyOf: KeyOf, isCaseSensitive: Value): KeyOf {
  return (item) => {
    const key = keyOf(item);
    return typeof key === "string" && !isTrue(isCaseSensitive) ? key.toLowerCase() : key;
  };
}

function sortedBy(items: readonly Value[], keyOf: KeyOf, isReversed: Value = false): Value[] {
  const direction = asInteger(isReversed) === 0 ? 1 : -1;
  const keyed = items.map((item) => ({ item, key: keyOf(item) }));
  return keyed.sort((a, b) => direction * order(a.key, b.key)).map(({ item }) => item);
}

function sort(
  items: Value[],
  reverse: Value = false,
  isCaseSensitive: Value = false,
  attribute: Value = null,
): Value[] {
  const attributes = typeof attribute === "string" ? attribute.split(",") : [attribute];
  const keys = attributes.map((it) => comparableBy(attributeGetter(it), isCaseSensitive));
  return sortedBy(items, (item) => keys.map((keyOf) => keyOf(item)), reverse);
}

function sortDict(
  dict: Value,
  isCaseSensitive: Value = false,
  by: Value = "key",
  reverse: Value = false,
): Value[] {
  if (by !== "key" && by !== "value") throw new Error("it sorts by key or by value");
  const keyOf = comparableBy(attributeGetter(by === "key" ? 0n : 1n), isCaseSensitive);
  return sortedBy(pairsOf(asDict(dict)), keyOf, reverse);
}

function extreme(isLargest: boolean): Callable {
  return listFilter(
    "case_sensitive? attribute?",
    (items, isCaseSensitive = false, attribute = null) =>
      itemAt(
        sortedBy(items, comparableBy(attributeGetter(attribute), isCaseSensitive), isLargest),
        0,
      ),
  );
}

function itemAt(items: readonly Value[], index: number): Value {
  return items.length > 0 ? (items.at(index) as Value) : new Undefined("an empty list's item");
}

function unique(items: Value[], isCaseSensitive: Value = false, attribute: Value = null): Value[] {
  const keyOf = comparableBy(attributeGetter(attribute), isCaseSensitive);
  const seen = new Set<string>();
  return items.filter((item) => {
    const key = keyOf(item);
    // 1, 1.0 and True are the same to Python.
    const identity = String(numberOf(key) ?? repr(key));
    return !seen.has(identity) && seen.add(identity);
  });
}

function groupBy(
  items: Value[],
  attribute: Value,
  fallback: Value = null,
  isCaseSensitive: Value = false,
): Value[] {
  const grouperOf = attributeGetter(attribute, fallback);
  const keyOf = comparableBy(grouperOf, isCaseSensitive);
  const groups: [Value, ...Value[]][] = [];
  for (const item of sortedBy(items, keyOf)) {
    const last = groups.at(-1);
    if (last && areEqual(keyOf(last[0]), keyOf(item))) last.push(item);
    else groups.push([item]);
  }
  return groups.map((members) => tuple(Group.of<Value>(grouperOf(members[0]), members)));
}

function positiveCount(value: Value): number {
  if (asInteger(value) < 1) throw new Error("the count must be 1 or more");
  return checkListLength(asInteger(value));
}

function batch(items: Value[], count: Value, filler: Value = null): Value[] {
  const size = positiveCount(count);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) => {
    const row = items.slice(index * size, (index + 1) * size);
    return filler === null ? row : row.concat(Array<Value>(size - row.length).fill(filler));
  });
}

function slice(items: Value[], count: Value, filler: Value = null): Value[] {
  const length = positiveCount(count);
  const longerSlices = items.length % length;
  const start = (index: number): number =>
    index * Math.floor(items.length / length) + Math.min(index, longerSlices);
  return Array.from({ length }, (_, index) => {
    const column = items.slice(start(index), start(index + 1));
    return filler !== null && index >= longerSlices ? [...column, filler] : column;
  });
}

const length = listFilter("", (items) => BigInt(items.length));

export const collectionFilters: Readonly<Record<string, Callable>> = {
  length,
  count: length,
  list: listFilter("", (items) => items),
  items: withSignature("value", (dict) => pairsOf(asDict(dict))),
  first: listFilter("", (items) => itemAt(items, 0)),
  last: listFilter("", (items) => itemAt(items, -1)),
  min: extreme(false),
  max: extreme(true),
  reverse: withSignature("value", (value) =>
    typeof value === "string" ? reversed(value) : itemsOf(value).reverse(),
  ),
  sort: listFilter("reverse? case_sensitive? attribute?", sort),
  dictsort: withSignature("value case_sensitive? by? reverse?", sortDict),
  unique: listFilter("case_sensitive? attribute?", unique),
  groupby: listFilter("attribute default? case_sensitive?", groupBy),
  batch: listFilter("linecount fill_with?", batch),
  slice: listFilter("slices fill_with?", slice),
  join: listFilter("d? attribute?", (items, separator = "", attribute = null) =>
    joinMapped(items.map(attributeGetter(attribute)), toText(separator), toText),
  ),
  sum: listFilter("attribute? start?", (items, attribute = null, start = 0n) =>
    items.map(attributeGetter(attribute)).reduce(add, start),
  ),
};
