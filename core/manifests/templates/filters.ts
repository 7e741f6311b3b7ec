// kubernator's six filters, and those of Jinja that Nunjucks lacks or does otherwise.
import { isDeepStrictEqual } from "node:util";
import { isJsonObject, type JsonObject } from "../../objects";
import { toYaml } from "../yaml";
import { isTrue, member, Missing, toJson, toList, toText } from "./python";

export type Filter = (value: never, ...args: never[]) => unknown;

/** Lets the parameters after the first be given by name too. */
function named(parameters: readonly string[], filter: Filter): Filter {
  return (value, ...args: unknown[]) => {
    const last = args.at(-1);
    const { __keywords, ...byName } =
      isJsonObject(last) && last.__keywords ? (args.pop() as JsonObject) : {};
    const stray = Object.keys(byName).find((name) => !parameters.includes(name));
    if (stray) throw new Error(`this filter has no parameter ${stray}`);
    return filter(value, ...(parameters.map((name, at) => args[at] ?? byName[name]) as never[]));
  };
}

function indented(text: string, columns: number): string {
  return text.replace(/^(?=.*\S)/gm, " ".repeat(columns));
}

function dedented(text: string): string {
  const margins = text.match(/^[ \t]*(?=\S)/gm) ?? [""];
  const margin = margins.reduce((least, { length }) => Math.min(least, length), Infinity);
  return text.replace(new RegExp(`^[ \\t]{0,${margin}}`, "gm"), "");
}

/** On one line, so that it fits wherever a value may stand. */
function yamlScalar(value: unknown): string {
  const isPlain = typeof value === "string" && /^[ -~]*$/.test(value);
  return isPlain ? `'${value.replaceAll("'", "''")}'` : toJson(value);
}

function yamlBlock(value: unknown, indent = 4, prettyIndent = 2): string {
  return `|+${prettyIndent}\n${indented(dedented(toText(value)), indent + prettyIndent)}`;
}

const blockParameters = ["indent", "pretty_indent"];

const field = (item: unknown, path: string): unknown => path.split(".").reduce(member, item);

/** `selectattr("role", "eq", "worker")`, or by truth with the attribute alone. */
function byAttribute(wanted: boolean): Filter {
  return (items: unknown, attribute: string, test = "truthy", ...args: never[]) =>
    toList(items).filter((item) => {
      const passes = tests[test];
      if (!passes) throw new Error(`there is no test ${test}`);
      return passes(field(item, attribute) as never, ...args) === wanted;
    });
}

const equals = (a: unknown, b: unknown): boolean => isDeepStrictEqual(a, b);

export const tests: Readonly<Record<string, Filter>> = {
  defined: (value: unknown) => !(value instanceof Missing),
  undefined: (value: unknown) => value instanceof Missing,
  truthy: (value: unknown) => !(value instanceof Missing) && isTrue(value),
  eq: equals,
  equalto: equals,
  "==": equals,
  ne: (a: unknown, b: unknown) => !equals(a, b),
  in: (item: unknown, items: unknown) => toList(items).some((it) => equals(it, item)),
};

export const defaultFilter = named(
  ["default_value", "boolean"],
  (value: unknown, fallback: unknown = "", orFalse = false) =>
    value instanceof Missing || (orFalse && !isTrue(value)) ? fallback : value,
);

export const filters: Readonly<Record<string, Filter>> = {
  to_json: (value: unknown) => toJson(value),
  to_yaml_str: yamlScalar,
  to_json_yaml_str: (value: unknown) => yamlScalar(toJson(value)),
  to_yaml_str_block: named(blockParameters, yamlBlock),
  to_json_yaml_str_block: named(blockParameters, (value: unknown, indent = 4, pretty = 2) =>
    yamlBlock(toJson(value, pretty), indent, pretty),
  ),
  to_yaml: named(["level_indent", "indent"], (value: unknown, level?: number, indent?: number) => {
    if (level === undefined || !indent) throw new Error("to_yaml needs level_indent and indent");
    const plain = JSON.parse(toJson(value)) as unknown;
    return `\n${indented(toYaml(plain, { indent, sortKeys: true }), level)}`;
  }),

  b64encode: (value: unknown) => Buffer.from(toText(value)).toString("base64"),
  tojson: (value: unknown) => toJson(value),
  string: toText,
  list: toList,
  items: (value: JsonObject) => Object.entries(value),
  unique: (items: unknown) => [...new Set(toList(items))],
  map: named(["attribute"], (items: unknown, path: string) =>
    toList(items).map((item) => field(item, path)),
  ),
  join: named(["d", "attribute"], (items: unknown, separator = "", path?: string) =>
    toList(items)
      .map((item) => toText(path ? field(item, path) : item))
      .join(separator),
  ),
  selectattr: byAttribute(true),
  rejectattr: byAttribute(false),
};
