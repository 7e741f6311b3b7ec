import { toYaml, Verbatim, type YamlStyle } from "../../yaml";
import { repr, toText } from "../python/printing";
import { AsTyped, plain, type Value } from "../python/values";

/** Block YAML, in which numbers and flags are spelt as the template would print them. */
export function toYamlText(value: Value, style: YamlStyle): string {
  return toYaml(toData(value), style);
}

function toData(given: Value): unknown {
  if (given instanceof AsTyped)
    return typeof given.value === "string" ? given.text : new Verbatim(given.text);
  const value = plain(given);
  if (Array.isArray(value)) return value.map(toData);
  if (value instanceof Map)
    return Object.fromEntries([...value].map(([key, item]) => [toText(key), toData(item)]));
  const isData = value === null || typeof value === "string" || typeof value === "boolean";
  return isData ? value : new Verbatim(repr(value));
}
