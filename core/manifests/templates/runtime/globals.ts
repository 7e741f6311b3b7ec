// What every template sees, imported ones too: its variables, and Jinja's functions.
import type { JsonObject } from "../../../objects";
import { checkListLength } from "../meter";
import { callablesByName, withSignature } from "../python/signature";
import {
  asInteger,
  type Callable,
  fromJson,
  Instance,
  toDict,
  Undefined,
  type Value,
} from "../python/values";

const range = withSignature("start stop? step?", (first, second?: Value, stride = 1n) => {
  const [start, stop] =
    second === undefined ? [0, asInteger(first)] : [asInteger(first), asInteger(second)];
  const step = asInteger(stride);
  if (step === 0) throw new Error("a range's step cannot be zero");
  const length = checkListLength(Math.max(0, Math.ceil((stop - start) / step)));
  return Array.from({ length }, (_, index) => BigInt(start + index * step));
});

const joiner = withSignature("sep?", (separator = ", ") => {
  let calls = 0;
  return withSignature("", () => (calls++ === 0 ? "" : separator));
});

const cycler: Callable = (items) => {
  if (items.length === 0) throw new Error("cycler needs an item");
  const instance = new Instance("cycler", new Map());
  let position = 0;
  const moveTo = (next: number): Value => {
    const left = items[position] as Value;
    position = next % items.length;
    instance.attributes.set("current", items[position] as Value);
    return left;
  };
  moveTo(0);
  instance.attributes.set(
    "next",
    withSignature("", () => moveTo(position + 1)),
  );
  return instance;
};

const functions = callablesByName({
  range,
  joiner,
  cycler,
  dict: ([source = []], keywords) => toDict(source, keywords),
  namespace: ([source = []], keywords) => new Instance("namespace", toDict(source, keywords)),
});

export class Globals {
  private readonly values = new Map<string, Value>();

  /**
   * @param variables each read only once a template names it
   * @param sharedCopies the copies of their lists and maps that other renderings use too
   */
  constructor(
    private readonly variables: JsonObject,
    private readonly sharedCopies: Map<unknown, Value>,
  ) {}

  lookUp(name: string): Value {
    if (!Object.hasOwn(this.variables, name)) return functions.get(name) ?? new Undefined(name);
    if (!this.values.has(name))
      this.values.set(name, fromJson(this.variables[name], this.sharedCopies));
    return this.values.get(name) as Value;
  }

  /** Before the template changes a list or a map, so that the next one does not see that. */
  stopSharing(): void {
    this.sharedCopies.clear();
  }
}
