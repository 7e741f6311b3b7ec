// kubernator's filters, which fit a value into the YAML around it.
import { toJson, toText } from "../python/printing";
import { withSignature } from "../python/signature";
import { asInteger, AsTyped, type Callable, type Value } from "../python/values";
import { toYamlText } from "./yaml-text";

function indented(text: string, columns: number): string {
  return text.replace(/^(?=.*\S)/gm, " ".repeat(columns));
}

function dedented(text: string): string {
  const margins = text.match(/^[ \t]*(?=\S)/gm) ?? [""];
  const margin = margins.reduce((least, { length }) => Math.min(least, length), Infinity);
  return text.replace(new RegExp(`^[ \\t]{0,${margin}}`, "gm"), "");
}

/** On one line, so that it fits wherever a value may stand. */
function yamlScalar(value: Value): string {
  const text = value instanceof AsTyped ? value.text : value;
  const isPlain = typeof text === "string" && /^[ -~]*$/.test(text);
  return isPlain ? `'${text.replaceAll("'", "''")}'` : toJson(value);
}

function yamlBlock(value: Value, indent: Value = 4n, prettyIndent: Value = 2n): string {
  const columns = asInteger(indent) + asInteger(prettyIndent);
  return `|+${asInteger(prettyIndent)}\n${indented(dedented(toText(value)), columns)}`;
}

const blockParameters = "value indent? pretty_indent?";

export const kubernatorFilters: Readonly<Record<string, Callable>> = {
  to_json: withSignature("value", (value) => toJson(value)),
  to_yaml_str: withSignature("value", yamlScalar),
  to_json_yaml_str: withSignature("value", (value) => yamlScalar(toJson(value))),
  to_yaml_str_block: withSignature(blockParameters, yamlBlock),
  to_json_yaml_str_block: withSignature(blockParameters, (value, indent, prettyIndent = 2n) =>
    yamlBlock(toJson(value, { indent: asInteger(prettyIndent) }), indent, prettyIndent),
  ),
  to_yaml: withSignature("value level_indent indent", (value, level, indent) => {
    const yaml = toYamlText(value, { indent: asInteger(indent), sortKeys: true });
    return `\n${indented(yaml, asInteger(level))}`;
  }),
};
