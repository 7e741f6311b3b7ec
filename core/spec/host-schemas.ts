// What a host is given, and how it reaches the outside.
import { z } from "zod";
import * as value from "../values/schemas";

export const proxy = z.strictObject({
  // It may hold a password, so no message repeats it.
  url: z
    .string()
    .regex(
      /^https?:\/\/[^\s"'\\]+$/,
      "expected a URL such as http://proxy.example:3128, with any password percent-encoded",
    )
    .describe("An HTTP proxy for downloads and for k3s."),
  noProxy: z
    .array(value.shaped(/^[\w.:/*-]+$/, "a name, an address or a range"))
    .optional()
    .describe("Names and ranges to reach directly, beside the private ranges."),
});

/** To k3s, a key without a value is an empty one: `docker.io:` alone names a mirror. */
function orEmpty<T extends z.ZodType>(
  schema: T,
  empty: z.output<T>,
): z.ZodType<z.output<T>, z.input<T> | null> {
  return z.preprocess((given: z.input<T> | null) => given ?? empty, schema);
}

/** k3s reads a password of digits as text. */
const text = orEmpty(
  z.union(
    [z.literal(""), value.text, z.int().transform(String)],
    "expected text; put it in quotes",
  ),
  "",
).optional();

const auth = orEmpty(
  z.strictObject({ username: text, password: text, auth: text, identity_token: text }),
  {},
);

const mirror = z.strictObject({
  endpoint: orEmpty(z.array(value.text), []).optional(),
  rewrite: orEmpty(z.record(value.text, z.string()), {}).optional(),
});

const tls = z.strictObject({
  ca_file: text,
  cert_file: text,
  key_file: text,
  insecure_skip_verify: orEmpty(value.flag, false).optional(),
});

const config = z.strictObject({ auth: auth.optional(), tls: orEmpty(tls, {}).optional() });

/** k3s's registries.yaml, with its own spelling of the keys. */
export const registries = z.strictObject({
  mirrors: orEmpty(z.record(value.text, orEmpty(mirror, {})), {}).optional(),
  configs: orEmpty(z.record(value.text, orEmpty(config, {})), {}).optional(),
  auths: orEmpty(z.record(value.text, auth), {}).optional(),
});

/** k3span writes these itself, or would be overruled by them. */
const ownPaths =
  /^\/(etc\/rancher\/k3s\/(config\.yaml(\.d\/.*)?|k3span\/.*)|var\/lib\/k3span\/.*)$/;

export const hostFile = z
  .strictObject({
    path: value
      .shaped(/^(\/(?!\.\.?(\/|$))[^/\p{Cc}]+)+$/u, "an absolute path such as /etc/audit.yaml")
      .refine((path) => !ownPaths.test(path), "is k3span's own; k3s's keys go under config"),
    content: z.string().optional(),
    source: value.text.optional(),
    base64: z.base64().optional(),
    mode: z
      .string('YAML may have read this as an octal number; put it in quotes, as in "0644"')
      .regex(/^[0-7]{3,4}$/, 'expected a mode such as "0644"')
      .optional(),
    restart: value.flag.optional(),
  })
  .refine(
    ({ content, source, base64 }) =>
      [content, source, base64].filter((it) => it !== undefined).length === 1,
    "give one of content, source and base64",
  );

// To apt, a name that ends in a hyphen is one to remove.
const packageName = value.shaped(/^[a-z\d][\w.+-]*(?<!-)$/i, "a package's name");

export const hostPackage = z.union(
  [packageName, z.partialRecord(z.enum(["apt", "dnf", "zypper", "apk"]), packageName)],
  "expected a package's name, or names by apt, dnf, zypper and apk",
);

export type HostFile = z.output<typeof hostFile>;
export type HostPackage = z.output<typeof hostPackage>;
