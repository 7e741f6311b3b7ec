// What users may write. Defaults are applied later, so that a parsed spec parses to itself.
import { z } from "zod";
import { type CloudName, cloudNamed, clouds } from "../clouds";
import type { Cloud } from "../clouds/cloud";
import { proxy, registries } from "./host-schemas";
import * as network from "./network-values";
import * as value from "./values";
import { workloadsSchema } from "./workload-schemas";

export const roles = ["master", "ha", "worker"] as const;
export type Role = (typeof roles)[number];

const scalar = z.union([z.string(), z.number(), z.boolean()]);

const k3sConfig = z.record(
  value.shaped(/^[a-z][a-z0-9-]*\+?$/, "a k3s key: write the flag's name without leading dashes"),
  z.union([scalar, z.array(scalar), z.null()], "expected text, a number, true, false or a list"),
);

const login = z.strictObject({
  user: value.text.optional(),
  port: value.wholeNumber(1, 65535).optional(),
  keyPath: value.text.optional(),
  keyEnv: value.text.optional(),
  key: value.text.optional(),
  passphrase: value.text.optional(),
  password: value.text.optional(),
});

const ssh = login.extend({
  sudoPassword: value.text.regex(/^[^\n]*$/, "must be one line").optional(),
  jump: login.extend({ host: value.host, hostKey: value.hostKey.optional() }).nullish(),
});

const hostSsh = ssh.extend({ hostKey: value.hostKey.optional() });

const tags = z.record(value.text, scalar.transform(String));

const anyNode = z.strictObject({
  role: value.oneOf(roles),
  group: value.nodeName.optional(),
  privateNetwork: value.text.optional(),
  ssh: hostSsh.optional(),
  protect: value.flag.optional(),
  ha: value.flag.optional(),
  labels: value.labels.optional(),
  taints: z.array(value.taint).optional(),
  config: k3sConfig.optional(),
  registries: registries.optional(),
  proxy: proxy.optional(),
  fixHost: value.flag.optional(),
});

const edgeNode = anyNode.extend({
  cloud: z.literal("edge"),
  host: value.host,
  publicAddress: value.ipAddress.optional(),
  privateAddress: value.ipAddress.optional(),
});

const cloudNode = anyNode.extend({
  count: value.wholeNumber(0, 1000).optional(),
  without: z.array(value.nodeName).optional(),
  tags: tags.optional(),
  firewall: z.strictObject(network.firewallRules).optional(),
});

type SettingsInput<Name extends CloudName> =
  (typeof clouds)[Name] extends Cloud<infer Schema> ? z.input<Schema> : never;
type Absent<T> = {
  [Key in Exclude<keyof T, keyof z.output<typeof anyNode> | "cloud">]?: undefined;
};

export type EdgeNodeSpec = z.output<typeof edgeNode> & Absent<z.output<typeof cloudNode>>;
/** Its cloud's own keys stand beside these. */
export type CloudNodeSpec = z.output<typeof cloudNode> &
  Absent<z.output<typeof edgeNode>> & { cloud: CloudName };
export type NodeSpec = EdgeNodeSpec | CloudNodeSpec;
export type NodeInput =
  | (Omit<z.input<typeof edgeNode>, "cloud"> & { cloud?: "edge" | undefined })
  | {
      [Name in CloudName]: z.input<typeof cloudNode> & SettingsInput<Name> & { cloud: Name };
    }[CloudName];

const cloudNames = Object.keys(clouds);

export const nodeSchema = z.preprocess(
  (node) => {
    if (!(node instanceof Object) || Array.isArray(node)) return node;
    const { cloud = "edge" } = node as { cloud?: unknown };
    return { ...node, cloud: typeof cloud === "string" ? cloud.trim().toLowerCase() : cloud };
  },
  z.discriminatedUnion(
    "cloud",
    [
      edgeNode,
      ...cloudNames.map((name) =>
        cloudNode.extend({ cloud: z.literal(name), ...cloudNamed(name).schema.shape }),
      ),
    ],
    {
      error: ({ code }) =>
        code === "invalid_union"
          ? `expected one of ${["edge", ...cloudNames].join(", ")}`
          : undefined,
    },
  ),
) as unknown as z.ZodType<NodeSpec, NodeInput>;

const cloudDefaults = z.strictObject(
  Object.fromEntries(cloudNames.map((name) => [name, cloudNamed(name).schema.optional()])),
) as unknown as z.ZodType<
  Record<string, Record<string, unknown> | undefined>,
  { [Name in CloudName]?: SettingsInput<Name> }
>;

const seconds = value.wholeNumber(1, 86400).optional();

export const specSchema = z.strictObject({
  ssh: ssh.optional(),
  k3s: z
    .strictObject({
      version: value.k3sVersion.optional(),
      token: value.token.optional(),
      source: value.text.optional(),
      config: k3sConfig.optional(),
    })
    .optional(),
  reach: value.oneOf(["public", "private"]).optional(),
  timeouts: z
    .strictObject({ install: seconds, start: seconds, ready: seconds, drain: seconds })
    .optional(),
  maxUnavailable: value.wholeNumber(1, 1000).optional(),
  registries: registries.optional(),
  proxy: proxy.optional(),
  fixHosts: value.flag.optional(),
  adminCidrs: network.cidrs.optional(),
  nodeCidrs: network.cidrs.optional(),
  firewall: z
    .strictObject({ ...network.firewallRules, exposeKubelet: value.flag.optional() })
    .optional(),
  apiLoadBalancer: value.flag.optional(),
  apiEndpoint: network.endpoint.optional(),
  tags: tags.optional(),
  clouds: cloudDefaults.optional(),
  join: z
    .strictObject({
      host: value.host,
      token: z.string().trim().regex(/^\S+$/, "must not be empty or hold white space").optional(),
      ssh: hostSsh.optional(),
    })
    .optional(),
  nodes: z.record(value.nodeName, nodeSchema).optional(),
  nodesFile: value.text.optional(),
  ...workloadsSchema.shape,
});

export type SpecInput = z.input<typeof specSchema>;
export type Spec = z.output<typeof specSchema>;
export type SshSpec = NonNullable<NodeSpec["ssh"]>;
export type Proxy = z.output<typeof proxy>;
export type Registries = z.output<typeof registries>;
export type K3sConfig = z.output<typeof k3sConfig>;
export type Reach = NonNullable<Spec["reach"]>;
