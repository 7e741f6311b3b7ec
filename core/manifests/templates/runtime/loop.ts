import { areEqual } from "../python/comparisons";
import { type Callable, Instance, type Value } from "../python/values";

/** Gives the `loop` of each turn over these items. */
export function loopVariables(items: readonly Value[]): (index: number) => Instance {
  let lastSeen: Value[] | undefined;
  const changed: Callable = ([...values]) => {
    const hasChanged = !lastSeen || !areEqual(lastSeen, values);
    lastSeen = values;
    return hasChanged;
  };
  return (index) => {
    const cycle: Callable = (choices) => {
      if (choices.length === 0) throw new Error("cycle needs an item");
      return choices[index % choices.length] as Value;
    };
    const attributes = new Map<string, Value>([
      ["index", BigInt(index + 1)],
      ["index0", BigInt(index)],
      ["revindex", BigInt(items.length - index)],
      ["revindex0", BigInt(items.length - index - 1)],
      ["first", index === 0],
      ["last", index === items.length - 1],
      ["length", BigInt(items.length)],
      ["cycle", cycle],
      ["changed", changed],
    ]);
    if (index > 0) attributes.set("previtem", items[index - 1] as Value);
    if (index < items.length - 1) attributes.set("nextitem", items[index + 1] as Value);
    return new Instance("loop", attributes);
  };
}
