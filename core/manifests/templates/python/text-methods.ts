// The methods of Python's str. Each takes the text as its first argument.
import { checkTextLength } from "../meter";
import { formatBraces } from "./formatting";
import { joinMapped } from "./printing";
import { callablesByName, withSignature } from "./signature";
import { asInteger, asText, type Callable, isTuple, itemsOf, tuple, type Value } from "./values";

/** `body` gets the text itself, and then the method's arguments. */
function method(parameters: string, body: (text: string, ...args: Value[]) => Value): Callable {
  return withSignature(`self ${parameters}`, (self, ...args) => body(asText(self), ...args));
}

export function strip(text: string, characters: Value = null, ends = "both"): string {
  const unwanted = characters === null ? undefined : new Set(asText(characters));
  const isKept = (character: string): boolean =>
    unwanted ? !unwanted.has(character) : /[^\s\x85]/.test(character);
  const all = [...text];
  const start = ends === "right" ? 0 : all.findIndex(isKept);
  const end = ends === "left" ? all.length : all.findLastIndex(isKept) + 1;
  return start < 0 ? "" : all.slice(start, end).join("");
}

export function replace(text: string, old: string, replacement: string, count: number): string {
  const parts = old === "" ? ["", ...text, ""] : text.split(old);
  const changed = count < 0 ? parts.length : count + 1;
  const head = joinMapped(parts.slice(0, changed), replacement, (part) => part);
  return [head, ...parts.slice(changed)].join(old);
}

export function capitalize(text: string): string {
  const [first = "", ...rest] = text;
  return first.toUpperCase() + rest.join("").toLowerCase();
}

export function center(text: string, width: Value, fill: Value = " "): string {
  const room = roomBeside(text, width);
  // Where the room is odd, Python puts the spare column first if the width is odd too.
  const before = Math.floor(room / 2) + (room & asInteger(width) & 1);
  return asText(fill).repeat(before) + text + asText(fill).repeat(room - before);
}

function roomBeside(text: string, width: Value): number {
  return Math.max(0, checkTextLength(asInteger(width)) - [...text].length);
}

// eslint-disable-next-line no-control-regex -- Python counts these as line breaks too
const lineBreak = /(\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029])/;

export function splitLines(text: string, keepEnds = false): string[] {
  const parts = text.split(lineBreak);
  const lines = parts.flatMap((part, index) =>
    index % 2 === 1 ? [] : part + (keepEnds ? (parts[index + 1] ?? "") : ""),
  );
  return parts.at(-1) === "" ? lines.slice(0, -1) : lines;
}

function split(text: string, separator: Value = null, limit: Value = -1n): string[] {
  const most = asInteger(limit) < 0 ? Infinity : asInteger(limit);
  if (separator === null) {
    const words = [...text.matchAll(/\S+/g)];
    const rest = words[most] ? [text.slice(words[most].index)] : [];
    return [...words.slice(0, most).map(([word]) => word), ...rest];
  }
  if (separator === "") throw new Error("the separator is empty");
  const parts = text.split(asText(separator));
  if (parts.length <= most) return parts;
  return [...parts.slice(0, most), parts.slice(most).join(asText(separator))];
}

export function reversed(text: string): string {
  return [...text].reverse().join("");
}

function splitFromRight(text: string, separator: Value = null, limit: Value = -1n): string[] {
  const mirrored = separator === null ? null : reversed(asText(separator));
  return split(reversed(text), mirrored, limit).map(reversed).reverse();
}

/** In characters, where JavaScript counts code units. */
function position(text: string, offset: number): bigint {
  return BigInt(offset < 0 ? -1 : [...text.slice(0, offset)].length);
}

function alternatives(value: Value): string[] {
  return (isTuple(value) ? itemsOf(value) : [value]).map(asText);
}

const matches = (pattern: RegExp): Callable => method("", (text) => pattern.test(text));

export const isLower = (text: string): boolean => /\p{Ll}/u.test(text) && !/\p{Lu}/u.test(text);
export const isUpper = (text: string): boolean => /\p{Lu}/u.test(text) && !/\p{Ll}/u.test(text);

export const textMethods = callablesByName({
  lower: method("", (text) => text.toLowerCase()),
  upper: method("", (text) => text.toUpperCase()),
  capitalize: method("", capitalize),
  title: method("", (text) => text.replace(/\p{Cased}+/gu, capitalize)),

  strip: method("chars?", (text, characters) => strip(text, characters)),
  lstrip: method("chars?", (text, characters) => strip(text, characters, "left")),
  rstrip: method("chars?", (text, characters) => strip(text, characters, "right")),
  removeprefix: method("prefix", (text, prefix) =>
    text.startsWith(asText(prefix)) ? text.slice(asText(prefix).length) : text,
  ),
  removesuffix: method("suffix", (text, suffix) =>
    text.endsWith(asText(suffix)) ? text.slice(0, text.length - asText(suffix).length) : text,
  ),
  replace: method("old new count?", (text, old, replacement, count = -1n) =>
    replace(text, asText(old), asText(replacement), asInteger(count)),
  ),

  center: method("width fillchar?", center),
  ljust: method(
    "width fillchar?",
    (text, width, fill = " ") => text + asText(fill).repeat(roomBeside(text, width)),
  ),
  rjust: method(
    "width fillchar?",
    (text, width, fill = " ") => asText(fill).repeat(roomBeside(text, width)) + text,
  ),
  zfill: method("width", (text, width) =>
    text.replace(/^[-+]?/, `$&${"0".repeat(roomBeside(text, width))}`),
  ),
  format: ([text = "", ...args], keywords) => formatBraces(asText(text), args, keywords),
  join: method("iterable", (text, items) => joinMapped(itemsOf(items), text, asText)),

  split: method("sep? maxsplit?", split),
  rsplit: method("sep? maxsplit?", splitFromRight),
  splitlines: method("keepends?", (text, keepEnds = false) =>
    splitLines(text, asInteger(keepEnds) !== 0),
  ),
  partition: method("sep", (text, separator) => {
    const [before = "", after] = split(text, asText(separator), 1n);
    return tuple(after === undefined ? [before, "", ""] : [before, separator, after]);
  }),
  rpartition: method("sep", (text, separator) => {
    const [before = "", after] = splitFromRight(text, asText(separator), 1n);
    return tuple(after === undefined ? ["", "", before] : [before, separator, after]);
  }),

  startswith: method("prefix", (text, prefix) =>
    alternatives(prefix).some((it) => text.startsWith(it)),
  ),
  endswith: method("suffix", (text, suffix) =>
    alternatives(suffix).some((it) => text.endsWith(it)),
  ),
  find: method("sub", (text, part) => position(text, text.indexOf(asText(part)))),
  rfind: method("sub", (text, part) => position(text, text.lastIndexOf(asText(part)))),
  index: method("sub", (text, part) => {
    if (!text.includes(asText(part))) throw new Error("the text does not hold that part");
    return position(text, text.indexOf(asText(part)));
  }),
  count: method("sub", (text, part) => BigInt(split(text, asText(part)).length - 1)),

  isdigit: matches(/^\p{Nd}+$/u),
  isnumeric: matches(/^\p{N}+$/u),
  isalpha: matches(/^\p{L}+$/u),
  isalnum: matches(/^[\p{L}\p{N}]+$/u),
  isspace: matches(/^\s+$/),
  islower: method("", isLower),
  isupper: method("", isUpper),
});
