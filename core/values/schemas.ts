// The spec's scalar types. Each accepts what people type, and gives one spelling of it.
import { isIP } from "node:net";
import { z } from "zod";
import { bestHostKey } from "../ssh/known-hosts";

const lowerCase = z.string().trim().toLowerCase();

export const text = z
  .string()
  .min(1, "must not be empty")
  // A shell would drop it.
  .refine((value) => !value.includes("\0"), "must not hold a NUL character");

export const flag = z.union([z.boolean(), z.stringbool()], "expected true or false");

export function wholeNumber(min: number, max: number): z.ZodType<number, number | string> {
  const expected = `expected a whole number from ${min} to ${max}`;
  const digits = z
    .string()
    .trim()
    .regex(/^\d+(\.0+)?$/, expected)
    .transform(Number);
  return z
    .union([z.number(), digits], expected)
    .pipe(z.int(expected).min(min, expected).max(max, expected));
}

const countForms = "expected a whole number from 1 to 1000, or a percentage from 1% to 100%";

export const countOrPercentage: z.ZodType<number | string, number | string> = z.union(
  [
    wholeNumber(1, 1000),
    z
      .string()
      .trim()
      .regex(/^(?:[1-9]\d?|100)%$/, countForms),
  ],
  countForms,
);

export function oneOf<const T extends readonly [string, ...string[]]>(
  choices: T,
): z.ZodType<T[number], string> {
  return lowerCase.pipe(
    z.enum(choices, {
      error: ({ input }) => `"${String(input)}" is not one of ${choices.join(", ")}`,
    }),
  );
}

/** A string in one form. The message repeats the value, so secrets must not use this. */
export function shaped(pattern: RegExp, form: string): z.ZodString {
  return z.string().regex(pattern, { error: ({ input }) => `"${String(input)}" is not ${form}` });
}

const dnsLabel = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";
const dnsName = `${dnsLabel}(?:\\.${dnsLabel})*`;
const labelWord = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
const qualifiedName = `(?:${dnsName}/)?${labelWord}`;

export const nodeName = shaped(
  new RegExp(`^(?=.{1,63}$)${dnsName}$`),
  "a node name: use up to 63 lower-case letters, digits, hyphens and dots",
);

export const host = z
  .string({
    error: ({ input }) =>
      input === undefined ? "is required, unless the node names a cloud" : undefined,
  })
  .trim()
  .toLowerCase()
  .refine((value) => isIP(value) !== 0 || /^(?![\d.]+$)\w[\w.-]*$/.test(value), {
    error: ({ input }) =>
      `"${String(input)}" is not an IP address or a host name; a user and a port go under ssh`,
  });

export const ipAddress = z.string().refine((value) => isIP(value) !== 0, {
  error: ({ input }) => `"${String(input)}" is not an IP address`,
});

export const labels = z.record(
  shaped(new RegExp(`^${qualifiedName}$`), "a label key such as site or example.com/site"),
  z
    .union([z.string(), z.int(), z.boolean()], "expected text; put it in quotes")
    .transform(String)
    .pipe(
      shaped(
        new RegExp(`^(?:${labelWord})?$`),
        "a label value: use up to 63 letters, digits, hyphens, underscores and dots",
      ),
    ),
);

export const taint = shaped(
  new RegExp(`^${qualifiedName}(?:=(?:${labelWord})?)?:(?:NoSchedule|PreferNoSchedule|NoExecute)$`),
  "a taint: write key=value:NoSchedule, with NoSchedule, PreferNoSchedule or NoExecute",
);

export const k3sVersion = z
  .string('expected a channel or a release in quotes, such as "v1.34"')
  .trim()
  .toLowerCase()
  .overwrite((value) => value.replace(/^(?=\d)/, "v"))
  .pipe(
    shaped(
      /^(?:stable|latest|testing|v\d+\.\d+(?:\.\d+(?:-rc\d+)?\+k3s\d+)?)$/,
      "a channel (stable, latest, v1.34) or a whole release tag (v1.34.3+k3s1)",
    ),
  );

export const token = z
  .string()
  .regex(/^\S+$/, "must not be empty or hold white space")
  .refine(
    (value) => !/^K10|^[a-z0-9]{6}\.[a-z0-9]{16}$/.test(value),
    "k3s would read this as another kind of token; give a plain password",
  );

/** Takes a key as a .pub file, known_hosts or ssh-keyscan has it, and keeps `type base64`. */
export const hostKey = z
  .string()
  .overwrite((line) => bestHostKey(line.match(/(?:ssh|ecdsa)-[\w-]+ AAAA[\w+/=]+/g) ?? []) ?? "")
  .min(1, 'expected a public key such as "ssh-ed25519 AAAA…", not a fingerprint');
