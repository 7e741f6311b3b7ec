// Values as text: Python's str, repr and json.dumps.
import { respeltMessage } from "../../../values/typed-scalars";
import { checkTextLength } from "../meter";
import { floatToText } from "./numbers";
import {
  AsTyped,
  isTuple,
  omitted,
  plain,
  type Scalar,
  textOf,
  typeName,
  type Value,
} from "./values";

export function toText(value: Value): string {
  return value === omitted ? "" : (textOf(value) ?? repr(value));
}

export function repr(given: Value): string {
  if (given instanceof AsTyped)
    return typeof given.value === "string" ? quoted(given.text) : given.text;
  const value = plain(given);
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return floatToText(value);
  if (typeof value === "string") return quoted(value);
  if (value instanceof Map)
    return `{${joinMapped([...value], ", ", ([key, item]) => `${repr(key)}: ${repr(item)}`)}}`;
  if (!Array.isArray(value)) throw new Error(`${typeName(value)} cannot be printed`);
  const items = joinMapped(value, ", ", repr);
  return isTuple(value) ? `(${items}${value.length === 1 ? "," : ""})` : `[${items}]`;
}

/** Fails as soon as the text is too long, before the rest of it is made. */
export function joinMapped<T>(
  items: readonly T[],
  separator: string,
  print: (item: T) => string,
): string {
  let length = 0;
  const parts = items.map((item) => {
    const part = print(item);
    length = checkTextLength(length + part.length + separator.length);
    return part;
  });
  return parts.join(separator);
}

const shortEscapes: Readonly<Record<string, string>> = {
  "\\": "\\\\",
  "\n": "\\n",
  "\r": "\\r",
  "\t": "\\t",
};

function quoted(text: string): string {
  const escaped = text.replace(
    /\\|(?! )[\p{C}\p{Z}]/gu,
    (it) => shortEscapes[it] ?? codeEscape(it),
  );
  if (text.includes("'") && !text.includes('"')) return `"${escaped}"`;
  return `'${escaped.replaceAll("'", "\\'")}'`;
}

function codeEscape(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  if (hex.length <= 2) return `\\x${hex.padStart(2, "0")}`;
  return hex.length <= 4 ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
}

export function unicodeEscape(codeUnit: string): string {
  return `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export interface JsonStyle {
  /** Spaces for each level. @default all on one line */
  readonly indent?: number | undefined;
  readonly sortKeys?: boolean;
}

/** With a space after each separator, and in ASCII alone. */
export function toJson(value: Value, style: JsonStyle = {}, depth = 0): string {
  const { indent, sortKeys } = style;
  const inner = (item: Value): string => toJson(item, style, depth + 1);
  const enclosed = <T>(
    brackets: string,
    items: readonly T[],
    print: (item: T) => string,
  ): string => {
    const [opening, closing] = brackets;
    if (indent === undefined || items.length === 0)
      return `${opening}${joinMapped(items, ", ", print)}${closing}`;
    const newLine = (level: number): string => `\n${" ".repeat(indent * level)}`;
    const lines = joinMapped(items, `,${newLine(depth + 1)}`, print);
    return `${opening}${newLine(depth + 1)}${lines}${newLine(depth)}${closing}`;
  };
  if (Array.isArray(value)) return enclosed("[]", value, inner);
  if (!(value instanceof Map)) return jsonScalar(value);
  const entries = sortKeys
    ? [...value].sort(([a], [b]) => ((a ?? "") < (b ?? "") ? -1 : 1))
    : [...value];
  return enclosed("{}", entries, ([key, item]) => `${jsonKey(key)}: ${inner(item)}`);
}

function jsonKey(key: Scalar): string {
  return jsonScalar(typeof key === "string" ? key : jsonScalar(key));
}

function jsonScalar(given: Value): string {
  const value = plain(given);
  if (typeof value === "string") return JSON.stringify(value).replace(/[^ -~]/g, unicodeEscape);
  if (value === null || typeof value === "boolean") return String(value);
  if (value instanceof Object) throw new Error(`${typeName(value)} cannot be written as JSON`);
  const text = toText(given);
  if (/^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i.test(text)) return text;
  throw new Error(given instanceof AsTyped ? respeltMessage(given.scalar) : `JSON has no ${text}`);
}
