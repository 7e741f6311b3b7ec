// Kubernetes reads YAML in a dialect that is neither 1.1 nor 1.2: `0644` is octal and `no` is
// false, but `1:30` and `2024-01-01` are text.
import { DEFAULT_SCHEMA, dump, FAILSAFE_SCHEMA, load, Type, YAMLException } from "js-yaml";
import { messageOf } from "../errors";
import { isJsonObject, mapValues } from "../objects";
import { limits } from "./limits";

function scalar(tag: string, form: RegExp, construct: (text: string) => unknown): Type {
  return new Type(tag.startsWith("!") ? tag : `tag:yaml.org,2002:${tag}`, {
    kind: "scalar",
    resolve: (text: string | null) => form.test(text ?? ""),
    construct,
  });
}

/** Stands for a number that JSON or Pulumi would not pass on exactly. */
const inexact = Symbol("inexact");

function integer(text: string): number | symbol {
  const digits = text.replace(/^[-+]|_/g, "").replace(/^0(?=[0-7]+$)/, "0o");
  const value = Number(digits) * (text.startsWith("-") ? -1 : 1);
  return Number.isSafeInteger(value) ? value + 0 : inexact;
}

function float(text: string): unknown {
  const value = Number(text.replaceAll("_", ""));
  if (Number.isNaN(value)) return inexact;
  return Number.isFinite(value) ? value : text;
}

const forms = {
  bool: /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON|n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/,
  int: /^[-+]?(?:0[xX][\da-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|\d[\d_]*)$/,
  float:
    /^[-+]?(?:(?:\.\d+|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?|\.(?:inf|Inf|INF|nan|NaN|NAN))$/,
};

const dialect = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar("null", /^(?:~|null|Null|NULL)?$/, () => null),
    scalar("bool", forms.bool, (text) => /^(?:y|t|on)/i.test(text)),
    scalar("int", forms.int, integer),
    scalar("float", forms.float, float),
    scalar("merge", /^<<$/, (text) => text),
  ],
  explicit: [
    scalar("binary", /^[\w+/=\s]*$/, (text) => Buffer.from(text, "base64").toString()),
    scalar("timestamp", /^\d/, (text) => text),
  ],
});

/** Quotes whatever text either this dialect or a standard one would take for something else. */
const forAnyReader = DEFAULT_SCHEMA.extend({
  implicit: Object.entries(forms).map(([name, form]) => scalar(`!${name}`, form, String)),
});

export function toYaml(
  value: unknown,
  style: { indent?: number; sortKeys?: boolean } = {},
): string {
  return dump(value, { schema: forAnyReader, lineWidth: -1, noRefs: true, ...style });
}

export type YamlDocument = { readonly line: number } & (
  | { readonly value: unknown; readonly size: number; readonly error?: undefined }
  | { readonly value?: undefined; readonly error: string }
);

/**
 * Reads JSON too, and leaves empty documents out. An error never quotes the file, which may hold a Secret.
 * @param isLenient for what has been applied already: lets duplicate keys and huge numbers through
 */
export function parseDocuments(text: string, { isLenient = false } = {}): YamlDocument[] {
  // kubectl too splits before it parses, and takes JSON objects one after another.
  const boundary = /^\s*\{/.test(text) ? /^(?=---\s|(?<=\}\r?\n)\{)/m : /^(?=---\s)/m;
  let next = 1;
  return text.split(boundary).flatMap((part) => {
    const first = next;
    next += countLines(part);
    return parseDocument(part, first, isLenient) ?? [];
  });
}

function countLines(text: string): number {
  return text.split("\n").length - 1;
}

function parseDocument(
  text: string,
  firstLine: number,
  isLenient: boolean,
): YamlDocument | undefined {
  const start = Math.max(0, text.search(/^(?!---\s*(?:#.*)?$)[ \t]*[^#\s]/m));
  const line = firstLine + countLines(text.slice(0, start));
  const options = { schema: dialect, maxDepth: limits.depth, maxTotalMergeKeys: limits.values };
  try {
    const value = load(text, { ...options, json: isLenient });
    if (value == null) return undefined;
    return { line, ...(isLenient ? { value, size: text.length } : expanded(value)) };
  } catch (error) {
    if (!(error instanceof YAMLException)) return { line, error: messageOf(error) };
    const at = error.mark as typeof error.mark | undefined;
    // What follows a quote or a ! is the file's own text.
    return { line: at ? firstLine + at.line : line, error: error.reason.replace(/ ["!].*/s, "") };
  }
}

/** A copy in which aliases share nothing, and its size as text. */
function expanded(document: unknown): { value: unknown; size: number } {
  let [count, size] = [0, 0];
  const path: (string | number)[] = [];
  const copy = (value: unknown, key: string | number): unknown => {
    size += String(key).length + (typeof value === "string" ? value.length : 1);
    if (++count > limits.values || size > limits.bytes)
      throw new Error("is larger than a document may be, with its aliases expanded");
    if (path.push(key) > limits.depth) throw new Error(`is nested over ${limits.depth} deep`);
    if (value === inexact) {
      const field = path.slice(1).join(".");
      throw new Error(`${field} is too large a number to pass on exactly; put it in quotes`);
    }
    const copied = Array.isArray(value)
      ? value.map(copy)
      : isJsonObject(value)
        ? mapValues(value, copy)
        : value;
    path.pop();
    return copied;
  };
  return { value: copy(document, ""), size };
}
