// How a host reaches the outside.
import { z } from "zod";
import * as value from "../values/schemas";

const text = value.text.optional();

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

/** k3s's registries.yaml, with its own spelling of the keys. */
export const registries = z.strictObject({
  mirrors: z
    .record(
      value.text,
      z.strictObject({
        endpoint: z.array(value.text).optional(),
        rewrite: z.record(value.text, z.string()).optional(),
      }),
    )
    .optional(),
  configs: z
    .record(
      value.text,
      z.strictObject({
        auth: z.strictObject({ username: text, password: text, auth: text }).optional(),
        tls: z
          .strictObject({
            ca_file: text,
            cert_file: text,
            key_file: text,
            insecure_skip_verify: value.flag.optional(),
          })
          .optional(),
      }),
    )
    .optional(),
});
