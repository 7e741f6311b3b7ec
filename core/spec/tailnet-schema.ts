// The settings of `reach: tailnet`.
import { z } from "zod";
import * as value from "../values/schemas";

/** No message repeats it. */
const key = z.string().trim().regex(/^\S+$/, "must not be empty or hold white space");

export const serverUrl = z
  .string()
  .trim()
  .overwrite((text) => text.replace(/^(?!\w+:\/\/)/, "https://").replace(/\/+$/, ""))
  .refine(
    (url) => /^https?:\/\/[^\s@?#]+$/i.test(url) && URL.canParse(url),
    "expected a URL such as https://headscale.example.com",
  );

export const tailnetSchema = z.strictObject({
  loginServer: serverUrl
    .optional()
    .describe("A Headscale server's URL. Default: `HEADSCALE_BASE_URL`, else Tailscale's own."),
  apiKey: key
    .optional()
    .describe(
      "A secret with which k3span makes each node's key, approves its pods' route and deletes its device. Default: `HEADSCALE_API_KEY`.",
    ),
  authKey: key
    .optional()
    .describe("In the place of `apiKey`: a reusable key that nodes log in with; a secret."),
  tags: z
    .array(value.shaped(/^tag:[a-z][a-z\d-]*$/i, "a tag such as tag:k3s"))
    .optional()
    .describe("For the keys that k3span makes, so that the tailnet's policy can name the nodes."),
});

export type TailnetSpec = z.output<typeof tailnetSchema>;
