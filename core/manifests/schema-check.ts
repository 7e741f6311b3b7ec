// Checks a value against one of Kubernetes' OpenAPI schemas. No message repeats a value.
import type { Problem } from "../errors";
import { isJsonObject, type JsonObject } from "../objects";
import { suggestion } from "../spec/parse";

export interface Schema {
  readonly $ref?: string;
  readonly allOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly required?: readonly string[];
  readonly default?: unknown;
  readonly items?: Schema;
  readonly enum?: readonly unknown[];
  readonly pattern?: string;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly "x-kubernetes-int-or-string"?: boolean;
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
  readonly "x-kubernetes-embedded-resource"?: boolean;
}

export interface CheckOptions {
  /** What `$ref` names. */
  readonly definitions?: Readonly<Record<string, Schema>>;
  /** Whether a schema's `default` is filled in. Kubernetes' own kinds list Go's zero values there. */
  readonly fillsDefaults: boolean;
  /** Whether the value only adds to an object that exists. */
  readonly isPartial: boolean;
}

const typeWords: Readonly<Record<string, string>> = {
  string: "text",
  integer: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "keys with values",
};

export function schemaProblems(object: JsonObject, root: Schema, options: CheckOptions): Problem[] {
  const problems: Problem[] = [];

  function visit(value: unknown, schema: Schema, path: string): void {
    if (value === null) return;
    const target = schema.$ref && options.definitions?.[schema.$ref.split("/").pop() ?? ""];
    for (const part of target ? [target] : (schema.allOf ?? [])) visit(value, part, path);
    const message = typeFault(value, schema) ?? valueFault(value, schema);
    if (message) problems.push({ path, message });
    else if (isJsonObject(value)) visitFields(value, schema, path);
    else if (Array.isArray(value))
      value.forEach((item, index) => visit(item, schema.items ?? {}, `${path}[${index}]`));
  }

  function visitFields(fields: JsonObject, schema: Schema, path: string): void {
    const { properties = {}, additionalProperties: others, required = [] } = schema;
    const at = (key: string): string => (path ? `${path}.${key}` : key);
    const isObject = !path || schema["x-kubernetes-embedded-resource"];
    // Without a type, it is one branch of an allOf, which names only some fields.
    const isClosed =
      schema.type &&
      schema.properties &&
      !others &&
      !schema["x-kubernetes-preserve-unknown-fields"];
    for (const [key, value] of Object.entries(fields)) {
      const own = Object.hasOwn(properties, key) ? properties[key] : undefined;
      const isCommon = isObject && ["apiVersion", "kind", "metadata"].includes(key);
      if ((!path && key === "status") || (isCommon && options.fillsDefaults)) continue;
      if (own ?? isJsonObject(others)) visit(value, own ?? (others as Schema), at(key));
      else if (isClosed) {
        const message = `is not a known field. ${suggestion(key, Object.keys(properties))}`.trim();
        problems.push({ path: at(key), message });
      }
    }
    for (const key of options.isPartial ? [] : required) {
      const isFilled = options.fillsDefaults && properties[key]?.default !== undefined;
      if (fields[key] == null && !isFilled)
        problems.push({ path: at(key), message: "is required" });
    }
  }

  visit(object, root, "");
  return problems;
}

function typeFault(value: unknown, schema: Schema): string | undefined {
  const types = schema["x-kubernetes-int-or-string"]
    ? ["integer", "string"]
    : (schema.type ? [schema] : (schema.oneOf ?? [])).flatMap(({ type }) => type ?? []);
  const actual = Array.isArray(value) ? "array" : typeof value;
  const fits = (type: string): boolean =>
    type === actual || (type === "integer" && Number.isInteger(value));
  if (types.length === 0 || types.some(fits)) return undefined;
  const advice = types.includes("string") && !(value instanceof Object) ? "; put it in quotes" : "";
  return `must be ${types.map((type) => typeWords[type]).join(" or ")}, not ${typeWords[actual]}${advice}`;
}

function valueFault(value: unknown, schema: Schema): string | undefined {
  const { enum: choices, pattern, minimum = -Infinity, maximum = Infinity } = schema;
  if (value instanceof Object || value === "") return undefined;
  if (choices && !choices.includes(value)) return `must be one of ${choices.join(", ")}`;
  if (typeof value === "number" && value < minimum) return `must be at least ${minimum}`;
  if (typeof value === "number" && value > maximum) return `must be at most ${maximum}`;
  return typeof value === "string" && pattern && !mayMatch(pattern, value)
    ? `must match ${pattern}`
    : undefined;
}

/** Go's patterns are not all JavaScript's. The API server judges those. */
function mayMatch(pattern: string, text: string): boolean {
  try {
    return new RegExp(pattern, "u").test(text);
  } catch {
    return true;
  }
}
