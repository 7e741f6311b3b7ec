// Kubernetes reads YAML in a dialect that is neither 1.1 nor 1.2: `0644` is octal and `no` is
// false, but `1:30` and `2024-01-01` are text.
import {
  DEFAULT_SCHEMA,
  dump,
  type DumpOptions,
  FAILSAFE_SCHEMA,
  load,
  type Schema,
  Type,
  YAMLException,
} from "js-yaml";
import { messageOf } from "../errors";
import { isJsonObject, mapValues } from "../objects";
import { isFlagWord, isTrueWord, type TypedScalar, typedKey } from "../values/typed-scalars";
import { limits } from "./limits";

function scalar(tag: string, form: RegExp, construct: (text: string) => unknown): Type {
  return new Type(tag.startsWith("!") ? tag : `tag:yaml.org,2002:${tag}`, {
    kind: "scalar",
    resolve: (text: string | null) => form.test(text ?? ""),
    construct,
  });
}

const forms = {
  bool: /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON|n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/,
  int: /^[-+]?(?:0[xX](?:_*[\da-fA-F])+_*|0[oO](?:_*[0-7])+_*|0[bB](?:_*[01])+_*|\d[\d_]*)$/,
  float:
    /^[-+]?(?:(?:\.\d+|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?|\.(?:inf|Inf|INF|nan|NaN|NAN))$/,
};

/** What an unquoted scalar other than a null means. A whole number is a bigint. */
export function parseScalar(text: string): boolean | bigint | number | string {
  if (forms.bool.test(text)) return isTrueWord(text);
  if (forms.int.test(text)) {
    const digits = text.replace(/^[-+]|_/g, "").replace(/^0(?=[0-7]+$)/, "0o");
    return BigInt(digits) * (text.startsWith("-") ? -1n : 1n);
  }
  const number = Number(text.replaceAll("_", ""));
  return forms.float.test(text) && Math.abs(number) !== Infinity ? number : text;
}

/** The value, or a bigint or NaN for a number that JSON or Pulumi would not pass on exactly. */
function toJsonScalar(text: string): unknown {
  const value = parseScalar(text);
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** A scalar as it stands in a file. js-yaml makes a key of it through `toString`. */
export class Verbatim {
  readonly [Symbol.toStringTag] = "Verbatim";

  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

/** Keeps the spelling of what a template would print in another way. */
function toScalarAsTyped(text: string): unknown {
  const value = toJsonScalar(text);
  if (typeof value === "boolean") return isFlagWord(text) ? new Verbatim(text) : value;
  const isPlain =
    /^(?:0|-?[1-9]\d*|-?(?!0\.0000)\d+\.\d+)$/.test(text) && typeof value === "number";
  return isPlain && String(value) === text ? value : new Verbatim(text);
}

function dialect(construct: (text: string) => unknown): Schema {
  return FAILSAFE_SCHEMA.extend({
    implicit: [
      scalar("null", /^(?:~|null|Null|NULL)?$/, () => null),
      ...Object.entries(forms).map(([name, form]) => scalar(name, form, construct)),
      scalar("merge", /^<<$/, (text) => text),
    ],
    explicit: [
      scalar("binary", /^[\w+/=\s]*$/, (text) => Buffer.from(text, "base64").toString()),
      scalar("timestamp", /^\d/, (text) => text),
    ],
  });
}

const forManifests = dialect(toJsonScalar);
const forApplied = dialect((text) => {
  const value = parseScalar(text);
  return typeof value === "bigint" ? Number(value) : value;
});
const forValues = dialect(toScalarAsTyped);

/** Quotes whatever text either this dialect or a standard one would take for something else. */
const forAnyReader = DEFAULT_SCHEMA.extend({
  implicit: [
    ...Object.entries(forms).map(([name, form]) => scalar(`!${name}`, form, String)),
    new Type("!verbatim", {
      kind: "scalar",
      resolve: () => false,
      instanceOf: Verbatim,
      represent: String,
    }),
  ],
});

export type YamlStyle = Pick<DumpOptions, "indent" | "sortKeys" | "noArrayIndent">;

export function toYaml(value: unknown, style: YamlStyle = {}): string {
  return dump(value, { schema: forAnyReader, lineWidth: -1, noRefs: true, ...style });
}

export interface ParseOptions {
  /** For what has been applied already: lets duplicate keys and huge numbers through. */
  readonly isLenient?: boolean;
  /** For a file of users' values, which keep their spelling: its name, and the paths of the values in it. */
  readonly values?: { readonly file: string; readonly paths?: RegExp };
}

export type YamlDocument = { readonly line: number } & (
  | { readonly value: unknown; readonly size: number; readonly error?: undefined }
  | { readonly value?: undefined; readonly error: string }
);

/** Reads JSON too, and leaves empty documents out. An error never quotes the file, which may hold a Secret. */
export function parseDocuments(text: string, options: ParseOptions = {}): YamlDocument[] {
  // kubectl too splits before it parses, and takes JSON objects one after another.
  const boundary = /^\s*\{/.test(text) ? /^(?=---\s|(?<=\}\r?\n)\{)/m : /^(?=---\s)/m;
  let next = 1;
  return text.split(boundary).flatMap((part) => {
    const first = next;
    next += countLines(part);
    return parseDocument(part, first, options) ?? [];
  });
}

function countLines(text: string): number {
  return text.split("\n").length - 1;
}

function parseDocument(
  text: string,
  firstLine: number,
  { isLenient = false, values }: ParseOptions,
): YamlDocument | undefined {
  const start = Math.max(0, text.search(/^(?!---\s*(?:#.*)?$)[ \t]*[^#\s]/m));
  const line = firstLine + countLines(text.slice(0, start));
  const schema = isLenient ? forApplied : values ? forValues : forManifests;
  const options = { schema, maxDepth: limits.depth, maxTotalMergeKeys: limits.values };
  try {
    const value = load(text, { ...options, json: isLenient });
    if (value == null) return undefined;
    return { line, ...(isLenient ? { value, size: text.length } : expanded(value, values)) };
  } catch (error) {
    if (!(error instanceof YAMLException)) return { line, error: messageOf(error) };
    const at = error.mark as typeof error.mark | undefined;
    // What follows a quote or a ! is the file's own text.
    return { line: at ? firstLine + at.line : line, error: error.reason.replace(/ ["!].*/s, "") };
  }
}

/** A copy in which aliases share nothing, and its size as text. */
function expanded(
  document: unknown,
  values: ParseOptions["values"],
): { value: unknown; size: number } {
  let [count, size] = [0, 0];
  const path: (string | number)[] = [];
  const copy = (value: unknown, key: string | number): unknown => {
    size += String(key).length + (typeof value === "string" ? value.length : 1);
    if (++count > limits.values || size > limits.bytes)
      throw new Error("is larger than a document may be, with its aliases expanded");
    if (path.push(key) > limits.depth) throw new Error(`is nested over ${limits.depth} deep`);
    const copied = Array.isArray(value)
      ? value.map(copy)
      : isJsonObject(value) && !(value instanceof Verbatim)
        ? mapValues(value, copy)
        : leafAt(path, value, values);
    path.pop();
    return copied;
  };
  return { value: copy(document, ""), size };
}

/** A schema's bounds are floats to Kubernetes, however they are written. */
const schemaBound = /\.openAPIV3Schema\..*\b(?:maximum|minimum|multipleOf)$/;

function leafAt(
  path: readonly (string | number)[],
  leaf: unknown,
  values: ParseOptions["values"],
): unknown {
  if (!(leaf instanceof Verbatim) && typeof leaf !== "bigint" && !Number.isNaN(leaf)) return leaf;
  const field = path.slice(1).join(".");
  if (leaf instanceof Verbatim && values) {
    const typed: TypedScalar = { [typedKey]: leaf.text, place: `${values.file}: ${field}` };
    return (values.paths?.test(field) ?? true)
      ? typed
      : leafAt(path, toJsonScalar(leaf.text), values);
  }
  if (typeof leaf === "bigint" && schemaBound.test(field)) return Number(leaf);
  throw new Error(`${field} is too large a number to pass on exactly; put it in quotes`);
}
