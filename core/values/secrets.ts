// Users' values, in which a secret stands as `{ $secret: value }`.
import { maskSecrets } from "../errors";
import { isJsonObject, mapValues, type JsonObject } from "../objects";
import { isTypedScalar, type TypedScalar, typedKey } from "./typed-scalars";

export const secretKey = "$secret";

type Scalar = string | number | boolean | TypedScalar;

function isSecret(value: unknown): value is { [secretKey]: Scalar } {
  return isJsonObject(value) && secretKey in value;
}

function isMap(value: unknown): value is JsonObject {
  return isJsonObject(value) && !isSecret(value) && !isTypedScalar(value);
}

/** A copy with `change` applied to each scalar and each secret. */
export function mapLeaves<T>(value: T, change: (leaf: unknown) => unknown): T {
  const inside = (item: unknown): unknown => mapLeaves(item, change);
  if (Array.isArray(value)) return value.map(inside) as T;
  return (isMap(value) ? mapValues(value, inside) : change(value)) as T;
}

export function asSecrets<T>(value: T): T {
  return mapLeaves(value, (leaf) =>
    leaf == null || isSecret(leaf) ? leaf : { [secretKey]: leaf },
  );
}

export function replaceSecrets<T>(value: T, change: (secret: Scalar) => unknown): T {
  return mapLeaves(value, (leaf) => (isSecret(leaf) ? change(leaf[secretKey]) : leaf));
}

export function revealSecrets<T>(value: T): T {
  return replaceSecrets(value, (secret) => secret);
}

export function secretText(secret: Scalar): string {
  return isTypedScalar(secret) ? secret[typedKey] : String(secret);
}

export function secretsOf(value: unknown): string[] {
  const found: string[] = [];
  replaceSecrets(value, (secret) => found.push(secretText(secret)));
  return found;
}

/** Shorter secrets are left: masking `1` everywhere would show where it is, and garble the rest. */
export function maskSecretsOf(values: unknown, text: string): string {
  return maskSecrets(
    text,
    secretsOf(values).filter((secret) => secret.length >= 4),
  );
}

/** As Helm layers values: maps are merged, and anything else is replaced. */
export function mergeValues(base: JsonObject, over: JsonObject): JsonObject {
  const merged = mapValues(over, (value, key) =>
    isMap(value) && isMap(base[key]) ? mergeValues(base[key], value) : value,
  );
  return { ...base, ...merged };
}
