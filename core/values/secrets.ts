// Users' values, in which a secret stands as `{ $secret: value }`.
import { maskSecrets } from "../errors";
import { isJsonObject, mapValues, type JsonObject } from "../objects";

export const secretKey = "$secret";

type Scalar = string | number | boolean;

function isSecret(value: unknown): value is { [secretKey]: Scalar } {
  return isJsonObject(value) && secretKey in value;
}

/** A copy with `change` applied to each scalar and each secret. */
export function mapLeaves<T>(value: T, change: (leaf: unknown) => unknown): T {
  const inside = (item: unknown): unknown => mapLeaves(item, change);
  if (Array.isArray(value)) return value.map(inside) as T;
  return (isJsonObject(value) && !isSecret(value) ? mapValues(value, inside) : change(value)) as T;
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

export function secretsOf(value: unknown): string[] {
  const found: string[] = [];
  replaceSecrets(value, (secret) => found.push(String(secret)));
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
  const isMap = (it: unknown): it is JsonObject => isJsonObject(it) && !isSecret(it);
  const merged = mapValues(over, (value, key) =>
    isMap(value) && isMap(base[key]) ? mergeValues(base[key], value) : value,
  );
  return { ...base, ...merged };
}
