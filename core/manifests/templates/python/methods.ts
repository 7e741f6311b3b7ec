// The methods of Python's list and dict, and the way from a value to its method.
import { checkListLength } from "../meter";
import { areEqual, order } from "./comparisons";
import { getItem } from "./members";
import { callablesByName, withSignature } from "./signature";
import { textMethods } from "./text-methods";
import {
  asDict,
  asInteger,
  asKey,
  type Callable,
  type Dict,
  isTrue,
  isTuple,
  itemsOf,
  pairsOf,
  textOf,
  toDict,
  type Value,
} from "./values";

function method<Self extends Value>(
  parameters: string,
  body: (self: Self, ...args: Value[]) => Value,
): Callable {
  return withSignature(`self ${parameters}`, (self, ...args) => body(self as Self, ...args));
}

/** A method that changes its list, and gives None. */
function change(parameters: string, body: (list: Value[], ...args: Value[]) => unknown): Callable {
  return method<Value[]>(parameters, (list, ...args) => {
    body(list, ...args);
    return null;
  });
}

function indexIn(list: readonly Value[], wanted: Value): number {
  const index = list.findIndex((item) => areEqual(item, wanted));
  if (index < 0) throw new Error("the list does not hold that item");
  return index;
}

const tupleMethods = callablesByName({
  index: method<Value[]>("value", (list, wanted) => BigInt(indexIn(list, wanted))),
  count: method<Value[]>("value", (list, wanted) =>
    BigInt(list.filter((item) => areEqual(item, wanted)).length),
  ),
});

const listMethods = callablesByName({
  ...Object.fromEntries(tupleMethods),
  copy: method<Value[]>("", itemsOf),
  append: change("object", (list, item) => list.push(item)),
  extend: change("iterable", (list, more) => {
    for (const item of itemsOf(more)) checkListLength(list.push(item));
  }),
  insert: change("index object", (list, index, item) => list.splice(asInteger(index), 0, item)),
  remove: change("value", (list, item) => list.splice(indexIn(list, item), 1)),
  reverse: change("", (list) => list.reverse()),
  sort: change("reverse?", (list, reverse = false) =>
    list.sort((a, b) => (isTrue(reverse) ? order(b, a) : order(a, b))),
  ),
  pop: method<Value[]>("index?", (list, index = -1n) => {
    if (getItem(list, index) === undefined) throw new Error("the list has no such item");
    return list.splice(asInteger(index), 1)[0] as Value;
  }),
});

const dictMethods = callablesByName({
  items: method<Dict>("", pairsOf),
  keys: method<Dict>("", itemsOf),
  values: method<Dict>("", (dict) => [...dict.values()]),
  copy: method<Dict>("", (dict) => new Map(dict)),
  get: method<Dict>("key default?", (dict, key, fallback = null) => {
    const item = getItem(dict, key);
    return item === undefined ? fallback : item;
  }),
  setdefault: method<Dict>("key default?", (dict, key, fallback = null) => {
    if (!dict.has(asKey(key))) dict.set(asKey(key), fallback);
    return dict.get(asKey(key)) as Value;
  }),
  pop: method<Dict>("key default?", (dict, key, fallback?: Value) => {
    const item = dict.has(asKey(key)) ? dict.get(asKey(key)) : fallback;
    if (item === undefined) throw new Error("the map has no such key");
    dict.delete(asKey(key));
    return item;
  }),
  update: ([dict = null, more = []], keywords) => {
    for (const [key, item] of toDict(more, keywords)) asDict(dict).set(key, item);
    return null;
  },
});

export const changingMethods: readonly string[] =
  "append extend insert pop remove reverse setdefault sort update".split(" ");

/** It takes the holder as its first argument. */
export function methodOf(holder: Value, name: string): Callable | undefined {
  if (holder instanceof Map) return dictMethods.get(name);
  if (Array.isArray(holder)) return (isTuple(holder) ? tupleMethods : listMethods).get(name);
  return textOf(holder) === undefined ? undefined : textMethods.get(name);
}
