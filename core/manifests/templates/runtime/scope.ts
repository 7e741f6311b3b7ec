import type { Target } from "../syntax/tree";
import { Instance, itemsOf, mismatch, type Value } from "../python/values";

interface Names {
  lookUp(name: string): Value;
}

/** The names that one part of a template has set. A loop's turn, a macro and an include each have their own. */
export class Scope implements Names {
  readonly variables = new Map<string, Value>();

  constructor(private readonly outer: Names) {}

  lookUp(name: string): Value {
    const value = this.variables.get(name);
    return value === undefined ? this.outer.lookUp(name) : value;
  }

  assign(target: Target, value: Value): void {
    if (typeof target === "string") {
      this.variables.set(target, value);
    } else if (Array.isArray(target)) {
      const items = itemsOf(value);
      if (items.length !== target.length)
        throw new Error(`cannot unpack ${items.length} values into ${target.length} names`);
      for (const [index, part] of target.entries()) this.assign(part, items[index] as Value);
    } else {
      const holder = this.lookUp(target.namespace);
      if (!(holder instanceof Instance) || holder.type !== "namespace")
        throw mismatch(`${target.namespace} to be a namespace()`, holder);
      holder.attributes.set(target.attribute, value);
    }
  }
}
