// Checks and compares the inputs of resources and lookups.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";

/** How Pulumi spells a value that a preview does not know yet. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

export const text = z.string();
export const texts = z.array(text);
export const flag = z.boolean();
export const port = z.int().min(0).max(65535);
export const cidr = z.union([z.cidrv4(), z.cidrv6()]);
export const publicKey = text.regex(/^(ssh|ecdsa)-\S+ [A-Za-z0-9+/=]+(\s|$)/, "is no OpenSSH key");

/** An object of `required` and `optional` keys, and no others. */
export const block = (required, optional = {}) =>
  z.strictObject({ ...z.object(optional).partial().shape, ...required });

export function implemented(definitions, token) {
  const found = definitions.find((definition) => definition.token === token);
  if (!found) throw new Error(`The lab's stand-in does not implement ${token}.`);
  return found;
}

export function checked({ token, required = {}, optional }, inputs) {
  const { error } = block(required, { region: text, ...optional }).safeParse(inputs);
  const problems = (error?.issues ?? [])
    .filter(({ path }) => !isUnknown(inputs, path))
    .map(({ code, path, keys, message }) =>
      code === "unrecognized_keys"
        ? `${[...path, keys.join(", ")].join(".")}: unknown, or not implemented by the lab's stand-in`
        : `${path.join(".")}: ${message}`,
    );
  if (problems.length > 0) throw new Error(`${token}: ${problems.join("; ")}`);
}

const isUnknown = (inputs, path) => path.reduce((value, key) => value?.[key], inputs) === UNKNOWN;

export const changedKeys = (olds, news) =>
  Object.keys({ ...olds, ...news }).filter((key) => !isDeepStrictEqual(olds[key], news[key]));

/** The one thing that a lookup found. */
export function theOnly(found, what) {
  if (found.length === 1) return found[0];
  throw new Error(`Your query returned ${found.length ? "more than one" : "no"} ${what}.`);
}

/** Whether `resource` has each value of `wanted` that is given. */
export const matches = (resource, wanted) =>
  Object.entries(wanted).every(([key, value]) => value === undefined || resource[key] === value);

export function refuseIf(condition, message) {
  if (condition) throw new Error(message);
}
