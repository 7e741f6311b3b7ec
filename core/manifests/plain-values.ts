// Helm and hooks take plain JSON, in which a scalar cannot keep its spelling as it does in a template.
import { isJsonObject, type JsonObject, mapValues } from "../objects";
import {
  isFileMode,
  isFlagKey,
  isFlagWord,
  isTypedScalar,
  respeltMessage,
  type TypedScalar,
  typedKey,
} from "../values/typed-scalars";
import { secretKey } from "../values/secrets";
import { parseScalar } from "./yaml";

/** Undefined where it may as well have been meant as text. */
function meaningOf(
  { [typedKey]: text }: TypedScalar,
  key: string,
): boolean | number | string | undefined {
  const value = parseScalar(text);
  if (typeof value === "string") return value;
  if (typeof value === "boolean") return isFlagKey(key) || !isFlagWord(text) ? value : undefined;
  return String(Number(value)) === text || isFileMode(key, text) ? Number(value) : undefined;
}

/** @param refuse hears of each scalar that would lose its spelling */
export function valuesForHelm(values: JsonObject, refuse: (message: string) => void): JsonObject {
  const convert = (value: unknown, key: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => convert(item, ""));
    if (!isJsonObject(value)) return value;
    if (!isTypedScalar(value))
      return mapValues(value, (item, name) => convert(item, name === secretKey ? key : name));
    const meaning = meaningOf(value, key);
    if (meaning === undefined) refuse(respeltMessage(value));
    return meaning;
  };
  return convert(values, "") as JsonObject;
}

/** A scalar that would lose its spelling fails only the hook that reads it: it may be for templates alone. */
export function valuesForHooks<T>(values: T): T {
  if (!Array.isArray(values) && !isJsonObject(values)) return values;
  const copy = (Array.isArray(values) ? [] : {}) as T;
  for (const [key, item] of Object.entries(values)) {
    const value: unknown = isTypedScalar(item) ? meaningOf(item, key) : valuesForHooks(item);
    const refuse = (): never => {
      throw new Error(respeltMessage(item as TypedScalar));
    };
    const field =
      isTypedScalar(item) && value === undefined ? { get: refuse } : { value, writable: true };
    Object.defineProperty(copy, key, { ...field, enumerable: true, configurable: true });
  }
  return copy;
}
