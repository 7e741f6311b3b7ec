// Pulumi tells a program which config keys hold a secret somewhere. The stack's file tells where.
import { secretKey } from "../values/secrets";
import { isTypedScalar } from "../values/typed-scalars";
import { fieldOf, isJsonObject, mapValues, type JsonObject } from "../objects";

/** Where a workload's values stand in a spec. Its other keys are either secret or not by nature. */
const valuePlaces =
  /^(helm\n[^\n]+|manifests\n\d+)\nvalues\n|^manifests\n\d+\npatches\n\d+\n(merge|json\n\d+\nvalue)(\n|$)/;

/**
 * Marks the secrets among the workloads' values.
 * @param inFile the stack file's own text of a config key that holds a secret, if it has that key
 */
export function withSecretsMarked(
  spec: JsonObject,
  holdsSecret: (key: string) => boolean,
  inFile: (key: string) => unknown,
): JsonObject {
  const marked = (value: unknown, written: unknown, path: string): unknown => {
    const inner = (item: unknown, key: string | number): unknown =>
      marked(item, fieldOf(written, key), `${path}\n${key}`);
    if (isTypedScalar(value)) return value;
    if (Array.isArray(value)) return value.map(inner);
    if (isJsonObject(value)) return mapValues(value, inner);
    // What the file does not show as plain text, such as a value of an environment, may be secret.
    const isPlain = typeof value !== "string" || (written !== undefined && !isJsonObject(written));
    return isPlain || !valuePlaces.test(path) ? value : { [secretKey]: value };
  };
  return mapValues(spec, (value, key) =>
    ["manifests", "helm"].includes(key) && holdsSecret(key)
      ? marked(value, inFile(key), key)
      : value,
  );
}
