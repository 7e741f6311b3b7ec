// Python's values, as a template has them.
import { isTypedScalar, type TypedScalar, typedKey } from "../../../values/typed-scalars";
import { parseScalar } from "../../yaml";

/** An int is a bigint and a float a number. A tuple is a frozen list. */
export type Value = Plain | AsTyped | Undefined;
export type Plain = Scalar | Value[] | Dict | Instance | Callable;
export type Scalar = null | boolean | bigint | number | string;
export type Dict = Map<Scalar, Value>;
export type Keywords = ReadonlyMap<string, Value>;
export type Callable = (args: readonly Value[], keywords: Keywords) => Value;

/** A name that is not there. Any use but a test, `default` or a further lookup is an error. */
export class Undefined {
  constructor(readonly name: string) {}
}

/** What `a if b` gives when b is false. It alone may be printed, as nothing. */
export const omitted = new Undefined("the result of an if without an else");

/** A scalar such as `1.10` or `no`: text where text is wanted, and a number or a flag elsewhere. */
export class AsTyped {
  readonly text: string;
  readonly value: Scalar;

  constructor(readonly scalar: TypedScalar) {
    this.text = scalar[typedKey];
    this.value = parseScalar(this.text);
  }
}

/** What has attributes and no items: a namespace, a loop, a cycler or an imported template. */
export class Instance {
  constructor(
    readonly type: string,
    readonly attributes: Map<Scalar, Value>,
  ) {}
}

/** @param copies what each list and map has become before, which is then given again */
export function fromJson(json: unknown, copies: Map<unknown, Value>): Value {
  if (!(json instanceof Object))
    return Number.isSafeInteger(json) ? BigInt(json as number) : ((json ?? null) as Scalar);
  if (isTypedScalar(json)) return new AsTyped(json);
  const known = copies.get(json);
  if (known) return known;
  const entries = Object.entries(json).filter(([, item]) => item !== undefined);
  const copy = Array.isArray(json)
    ? json.map((item) => fromJson(item, copies))
    : new Map(entries.map(([key, item]) => [key, fromJson(item, copies)]));
  copies.set(json, copy);
  return copy;
}

export function tuple(items: Value[]): Value[] {
  return Object.freeze(items) as Value[];
}

export function isTuple(value: Value): boolean {
  return Array.isArray(value) && Object.isFrozen(value);
}

export function plain(value: Value): Plain {
  if (value instanceof Undefined) throw new Error(`${value.name} is undefined`);
  return value instanceof AsTyped ? value.value : value;
}

/** For messages, which never hold a value: it may be a secret. */
export function typeName(given: Value): string {
  const value = plain(given);
  if (value === null) return "None";
  if (Array.isArray(value)) return isTuple(value) ? "a tuple" : "a list";
  if (value instanceof Map) return "a map";
  if (value instanceof Instance) return `a ${value.type}`;
  if (typeof value === "string") return "text";
  return typeof value === "bigint" ? "a whole number" : `a ${typeof value}`;
}

export function mismatch(expected: string, value: Value): Error {
  return new Error(`expected ${expected}, not ${typeName(value)}`);
}

export function isTrue(given: Value): boolean {
  if (given === omitted) return false;
  const value = plain(given);
  if (Array.isArray(value)) return value.length > 0;
  return value instanceof Map ? value.size > 0 : Boolean(value) || Number.isNaN(value);
}

/** The text that a value is, if it is any. */
export function textOf(value: Value): string | undefined {
  if (value instanceof AsTyped) return value.text;
  return typeof value === "string" ? value : undefined;
}

/** The number that a value is, if it is any. To Python, True is 1. */
export function numberOf(given: Value): bigint | number | undefined {
  const value = plain(given);
  if (typeof value === "boolean") return BigInt(value);
  return typeof value === "bigint" || typeof value === "number" ? value : undefined;
}

export function asText(value: Value): string {
  const text = textOf(value);
  if (text === undefined) throw mismatch("text", value);
  return text;
}

export function asNumber(value: Value): bigint | number {
  const number = numberOf(value);
  if (number === undefined) throw mismatch("a number", value);
  return number;
}

/** A count, a width or an index. */
export function asInteger(value: Value): number {
  const number = numberOf(value);
  if (typeof number !== "bigint") throw mismatch("a whole number", value);
  return Number(number);
}

export function asDict(value: Value): Dict {
  if (value instanceof Map) return value;
  throw mismatch("a map", value);
}

/** A map's keys in YAML are text, so a scalar that is kept as typed is looked up as text too. */
export function asKey(given: Value): Scalar {
  const key = textOf(given) ?? plain(given);
  if (key instanceof Object) throw mismatch("text or a number as a key", given);
  return key;
}

/** What a loop over it gives, as a new list. */
export function itemsOf(value: Value): Value[] {
  if (value instanceof Map) return [...value.keys()];
  if (Array.isArray(value) || typeof value === "string") return [...value];
  throw mismatch("a list, a map or text", value);
}

export function pairsOf(dict: Dict): Value[][] {
  return [...dict].map(tuple);
}

/** As `dict(source, **keywords)`. */
export function toDict(source: Value, keywords: Keywords): Dict {
  const asEntry = (pair: Value): [Scalar, Value] => {
    const [key, item, ...rest] = itemsOf(pair);
    if (key === undefined || item === undefined || rest.length > 0)
      throw new Error("expected pairs of a key and a value");
    return [asKey(key), item];
  };
  return new Map([...(source instanceof Map ? source : itemsOf(source).map(asEntry)), ...keywords]);
}
