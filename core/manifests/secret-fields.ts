// Where secret values land. A filter or a transformer can turn one into anything, so a folder is
// shaped a second time with other secrets, and whatever then differs is secret.
import { isDeepStrictEqual } from "node:util";
import { fieldOf, isJsonObject, type JsonObject } from "../objects";
import type { KubeObject } from "./object";
import { replaceSecrets } from "../values/secrets";
import { isFlagWord, isTrueWord, isTypedScalar, typedKey } from "../values/typed-scalars";
import type { FieldPath } from "./workload-set";

/** Each secret keeps its form, so that it parses as the real one does. */
export function withOtherSecrets<T>(spec: T): T {
  return replaceSecrets(spec, (secret) => {
    if (isTypedScalar(secret)) {
      const text = secret[typedKey];
      const flipped = isTrueWord(text) ? "no" : "yes";
      return { ...secret, [typedKey]: isFlagWord(text) ? flipped : otherDigits(text) };
    }
    if (typeof secret !== "string") return typeof secret === "number" ? secret + 1 : !secret;
    const other = otherDigits(secret).replace(/\p{L}/gu, (letter) =>
      /a/i.test(letter) ? "b" : "a",
    );
    return other === secret ? `${secret}a` : other;
  });
}

function otherDigits(text: string): string {
  return text.replace(/\d/g, (digit) => (digit === "1" ? "2" : "1"));
}

/** @param other the same object under other secrets; without it, all that can be secret is */
export function secretFields(object: KubeObject, other: KubeObject | undefined): FieldPath[] {
  const { apiVersion, kind, metadata, ...body } = object;
  const { name, namespace, ...marks } = metadata;
  const within = (part: JsonObject, ...path: string[]): FieldPath[] =>
    Object.keys(part).flatMap((key) =>
      differences(part[key], fieldOf(other, ...path, key), [...path, key]),
    );
  return [...within(body), ...within(marks, "metadata")];
}

function differences(value: unknown, other: unknown, path: FieldPath): FieldPath[] {
  const isAlike =
    value instanceof Object &&
    other instanceof Object &&
    isDeepStrictEqual(Object.keys(value), Object.keys(other));
  if (!isAlike) return value === other ? [] : [path];
  return Object.entries(value).flatMap(([key, item]) =>
    differences(item, fieldOf(other, key), [...path, key]),
  );
}

/** A copy of `value` with `change` applied at each of these paths. */
export function mapFields<T>(
  value: T,
  paths: readonly FieldPath[],
  change: (field: unknown) => unknown,
): T {
  if (paths.length === 0) return value;
  if (paths.some(({ length }) => length === 0)) return change(value) as T;
  const entries = Object.entries(value as JsonObject).map(([key, item]) => {
    const below = paths.filter(([first]) => first === key).map((path) => path.slice(1));
    return [key, mapFields(item, below, change)] as const;
  });
  return (isJsonObject(value) ? Object.fromEntries(entries) : entries.map(([, item]) => item)) as T;
}
