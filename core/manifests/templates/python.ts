// Values as Jinja treats them, where JavaScript's ways differ.
import { isJsonObject, type JsonObject } from "../../objects";

/** An undefined name. `default` and `is defined` take it, and any other use is an error. */
export class Missing {
  constructor(readonly name: string) {}

  [Symbol.toPrimitive](): never {
    throw new Error(`${this.name} is undefined`);
  }
}

export function defined<T>(value: T): T {
  return value instanceof Missing ? value[Symbol.toPrimitive]() : value;
}

export function isTrue(value: unknown): boolean {
  return defined(value) instanceof Object
    ? Object.keys(value as JsonObject).length > 0
    : Boolean(value);
}

export function toList(value: unknown): unknown[] {
  if (isJsonObject(defined(value))) return Object.keys(value as JsonObject);
  if (Array.isArray(value) || typeof value === "string") return Array.from<unknown>(value);
  throw new Error(`cannot loop over ${value === null ? "None" : `a ${typeof value}`}`);
}

export function toText(value: unknown): string {
  return typeof value === "string" ? value : serialize(value, pythonScalar);
}

function pythonScalar(value: unknown): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value !== "string") return typeof value === "number" ? String(value) : "None";
  const quoted = JSON.stringify(value);
  return value.includes("'") ? quoted : `'${quoted.slice(1, -1).replaceAll('\\"', '"')}'`;
}

/** As Python's json.dumps: spaces after separators, and ASCII alone. */
export function toJson(value: unknown, indent?: number): string {
  const text =
    indent === undefined
      ? serialize(value, (scalar) => JSON.stringify(scalar ?? null))
      : JSON.stringify(value, (_, item: unknown) => defined(item), indent);
  return text.replace(
    /[^\n -~]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function serialize(value: unknown, scalar: (value: unknown) => string): string {
  const inner = (item: unknown): string => serialize(item, scalar);
  if (Array.isArray(value)) return `[${value.map(inner).join(", ")}]`;
  if (!isJsonObject(defined(value))) return scalar(value);
  const pairs = Object.entries(value as JsonObject).map(
    ([key, item]) => `${inner(key)}: ${inner(item)}`,
  );
  return `{${pairs.join(", ")}}`;
}

type Methods<T> = Readonly<Record<string, (self: T, ...args: never[]) => unknown>>;

const mapMethods: Methods<JsonObject> = {
  items: Object.entries,
  keys: Object.keys,
  values: Object.values,
  get: (self, key: string, fallback: unknown = null) =>
    Object.hasOwn(self, key) ? self[key] : fallback,
};

const listMethods: Methods<unknown[]> = {
  append: (self, item: unknown) => self.push(item) && null,
};

const textMethods: Methods<string> = {
  upper: (self) => self.toUpperCase(),
  lower: (self) => self.toLowerCase(),
  strip: (self) => self.trim(),
  startswith: (self, start: string) => self.startsWith(start),
  endswith: (self, end: string) => self.endsWith(end),
  replace: (self, old: string, text: string) => self.split(old).join(text),
  split: (self, at?: string) => (at === undefined ? self.trim().split(/\s+/) : self.split(at)),
  join: (self, items: unknown) => toList(items).map(toText).join(self),
};

/** A value's own field or item, else one of Python's methods; never one of JavaScript's. */
export function member(holder: unknown, key: string | number): unknown {
  if (holder instanceof Missing) return holder;
  const isSequence = Array.isArray(holder) || typeof holder === "string";
  if (isSequence && typeof key === "number") return holder.at(key) ?? new Missing(`item ${key}`);
  if (isJsonObject(holder) && Object.hasOwn(holder, key)) return holder[key];
  const methods = isSequence ? (Array.isArray(holder) ? listMethods : textMethods) : mapMethods;
  const method =
    (isSequence || isJsonObject(holder)) && Object.hasOwn(methods, key) && methods[key];
  if (!method) return new Missing(String(key));
  return (...args: never[]) => method(holder as never, ...args.map(defined));
}
