// How a host reaches the outside.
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
