// Jinja's filters for text.
import { checkTextLength } from "../meter";
import { formatPercent } from "../python/formatting";
import { toJson, toText, unicodeEscape } from "../python/printing";
import { withSignature } from "../python/signature";
import { capitalize, center, replace, splitLines, strip } from "../python/text-methods";
import {
  asInteger,
  asText,
  type Callable,
  isTrue,
  toDict,
  tuple,
  type Value,
} from "../python/values";

/** `body` gets the filter's subject as text, and then its arguments. */
export function textFilter(
  parameters: string,
  body: (text: string, ...args: Value[]) => Value,
): Callable {
  return withSignature(`value ${parameters}`, (value, ...args) => body(toText(value), ...args));
}

function indent(
  text: string,
  width: Value = 4n,
  first: Value = false,
  blank: Value = false,
): string {
  const margin =
    typeof width === "string" ? width : " ".repeat(Math.max(0, checkTextLength(asInteger(width))));
  const lines = splitLines(`${text}\n`);
  checkTextLength(margin.length * lines.length);
  const isIndented = (line: string, index: number): boolean =>
    index === 0 ? isTrue(first) : line !== "" || isTrue(blank);
  return lines.map((line, index) => (isIndented(line, index) ? margin + line : line)).join("\n");
}

function truncate(
  text: string,
  length: Value = 255n,
  killWords: Value = false,
  end: Value = "...",
  leeway: Value = null,
): string {
  const characters = [...text];
  const kept = asInteger(length) - [...asText(end)].length;
  if (kept < 0) throw new Error("the length is less than that of the end");
  if (characters.length <= asInteger(length) + asInteger(leeway ?? 5n)) return text;
  const start = characters.slice(0, kept).join("");
  return (isTrue(killWords) ? start : start.replace(/ [^ ]*$/, "")) + asText(end);
}

function percentEncode(value: Value): string {
  const asHex = (character: string): string =>
    `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(toText(value)).replace(/[!'()*]/g, asHex);
}

function urlEncode(value: Value): string {
  if (!(value instanceof Map || Array.isArray(value)))
    return percentEncode(value).replaceAll("%2F", "/");
  // A list may repeat a key.
  const pairs =
    value instanceof Map ? [...value] : value.flatMap((pair) => [...toDict([pair], new Map())]);
  const query = pairs.map(([key, item]) => `${percentEncode(key)}=${percentEncode(item)}`);
  return query.join("&").replaceAll("%20", "+");
}

const entities: Readonly<Record<string, string>> = {
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  '"': "&#34;",
  "'": "&#39;",
};

const escape = textFilter("", (text) => text.replace(/[&<>"']/g, (it) => entities[it] ?? it));
const unchanged = textFilter("", (text) => text);

export const textFilters: Readonly<Record<string, Callable>> = {
  string: unchanged,
  safe: unchanged,
  escape,
  e: escape,
  lower: textFilter("", (text) => text.toLowerCase()),
  upper: textFilter("", (text) => text.toUpperCase()),
  capitalize: textFilter("", capitalize),
  title: textFilter("", (text) => text.replace(/[^-\s({[<]+/g, capitalize)),
  trim: textFilter("chars?", (text, characters) => strip(text, characters)),
  center: textFilter("width?", (text, width = 80n) => center(text, width)),
  indent: withSignature("value width? first? blank?", (value, ...args) =>
    indent(asText(value), ...args),
  ),
  truncate: withSignature("value length? killwords? end? leeway?", (value, ...args) =>
    truncate(asText(value), ...args),
  ),
  replace: textFilter("old new count?", (text, old, replacement, count = null) =>
    replace(text, toText(old), toText(replacement), asInteger(count ?? -1n)),
  ),
  wordcount: textFilter("", (text) => BigInt(text.match(/[\p{L}\p{N}_]+/gu)?.length ?? 0)),
  format: ([pattern = "", ...args], keywords) => {
    if (args.length > 0 && keywords.size > 0)
      throw new Error("its arguments go all by position or all by name");
    return formatPercent(toText(pattern), keywords.size > 0 ? new Map(keywords) : tuple(args));
  },
  urlencode: withSignature("value", urlEncode),
  tojson: withSignature("value indent?", (value, width = null) => {
    const style = { indent: width === null ? undefined : asInteger(width), sortKeys: true };
    return toJson(value, style).replace(/[<>&']/g, unicodeEscape);
  }),
};
