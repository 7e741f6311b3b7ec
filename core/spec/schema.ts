// What users may write. Defaults are applied later, so that a parsed spec parses to itself.
import { z } from "zod";
import * as value from "./values";

export const roles = ["master", "ha", "worker"] as const;
export type Role = (typeof roles)[number];

const scalar = z.union([z.string(), z.number(), z.boolean()]);

const k3sConfig = z.record(
  value.shaped(/^[a-z][a-z0-9-]*\+?$/, "a k3s key: write the flag's name without leading dashes"),
  z.union([scalar, z.array(scalar), z.null()], "expected text, a number, true, false or a list"),
);

const ssh = z.strictObject({
  user: value.text.optional(),
  port: value.wholeNumber(1, 65535).optional(),
  keyPath: value.text.optional(),
  key: value.text.optional(),
  passphrase: value.text.optional(),
  password: value.text.optional(),
  sudoPassword: value.text.regex(/^[^\n]*$/, "must be one line").optional(),
});

export const nodeSchema = z.strictObject({
  role: value.oneOf(roles),
  cloud: value.oneOf(["edge"]).optional(),
  host: value.host,
  publicAddress: value.ipAddress.optional(),
  privateAddress: value.ipAddress.optional(),
  ssh: ssh.extend({ hostKey: value.hostKey.optional() }).optional(),
  ha: value.flag.optional(),
  labels: value.labels.optional(),
  taints: z.array(value.taint).optional(),
  config: k3sConfig.optional(),
});

export const manifestFolderSchema = z.strictObject({
  path: value.text,
  wait: value.flag.optional(),
});

const seconds = value.wholeNumber(1, 86400).optional();

export const specSchema = z.strictObject({
  ssh: ssh.optional(),
  k3s: z
    .strictObject({
      version: value.k3sVersion.optional(),
      token: value.token.optional(),
      config: k3sConfig.optional(),
    })
    .optional(),
  reach: value.oneOf(["public", "private"]).optional(),
  timeouts: z
    .strictObject({ install: seconds, start: seconds, ready: seconds, drain: seconds })
    .optional(),
  nodes: z.record(value.nodeName, nodeSchema).optional(),
  manifests: z.array(manifestFolderSchema).optional(),
});

export type SpecInput = z.input<typeof specSchema>;
export type Spec = z.output<typeof specSchema>;
export type NodeInput = z.input<typeof nodeSchema>;
export type NodeSpec = z.output<typeof nodeSchema>;
export type SshSpec = NonNullable<NodeSpec["ssh"]>;
export type K3sConfig = z.output<typeof k3sConfig>;
export type ManifestFolder = z.output<typeof manifestFolderSchema>;
export type Reach = NonNullable<Spec["reach"]>;
