// YAML reads 1.10 as 1.1, 01234 as 668 and no as false. Among users' values such a scalar stands as
// `{ $typed: "1.10", place }`, until whoever uses it either keeps its spelling or refuses it.
import { isJsonObject } from "../objects";

export const typedKey = "$typed";

export interface TypedScalar {
  readonly [typedKey]: string;
  /** Its file and key, for messages. */
  readonly place: string;
}

export function isTypedScalar(value: unknown): value is TypedScalar {
  return isJsonObject(value) && typedKey in value;
}

/** What YAML 1.1 takes for true or false, beside those two words. */
export function isFlagWord(text: string): boolean {
  return /^(?:y|Y|yes|Yes|YES|on|On|ON|n|N|no|No|NO|off|Off|OFF)$/.test(text);
}

export function isTrueWord(text: string): boolean {
  return /^(?:y|t|on)/i.test(text);
}

/** Under such a key, `no` is surely a flag and no country. */
export function isFlagKey(key: string): boolean {
  return /(?:[eE]nable|[dD]isable)d?$|^(?:allow|create|debug|disable|enable|install|skip|use)(?:$|[A-Z_-])/.test(
    key,
  );
}

/** Kubernetes' own way to write a file's permissions, which is meant as a number. */
export function isFileMode(key: string, text: string): boolean {
  return /^(?:defaultMode|mode)$/.test(key) && /^0o?[0-7]+$/.test(text);
}

/** It never holds the scalar, which may be a secret. */
export function respeltMessage({ [typedKey]: text, place }: TypedScalar): string {
  const plainForm = isFlagWord(text) ? "true or false" : "the number in its plainest form";
  return `${place} would not arrive as it is typed. Put it in quotes, or write ${plainForm}`;
}
