// What users may write. Defaults are applied later, so that a parsed spec parses to itself.
import { z } from "zod";
import { type CloudName, cloudNamed, clouds } from "../clouds";
import type { Cloud } from "../clouds/cloud";
import { type K3sConfig, roles } from "../k3s/types";
import { isJsonObject } from "../objects";
import { hostFile, hostPackage, proxy, registries } from "./host-schemas";
import * as network from "./network-values";
import { poolHosts, poolKeys, poolName, poolSizeKeys } from "./pool-keys";
import { tailnetSchema } from "./tailnet-schema";
import * as value from "../values/schemas";
import { workloadsSchema } from "./workload-schemas";

export { type K3sConfig, type Reach, type Role, roles } from "../k3s/types";

const scalar = z.union([z.string(), z.number(), z.boolean()]);

export const k3sConfig: z.ZodType<K3sConfig, K3sConfig> = z.record(
  value.shaped(/^[a-z][a-z0-9-]*\+?$/, "a k3s key: write the flag's name without leading dashes"),
  z.union([scalar, z.array(scalar), z.null()], "expected text, a number, true, false or a list"),
);

const login = z.strictObject({
  user: value.text
    .optional()
    .describe("root, or a user who may use sudo or doas. Default: root, or a cloud image's user."),
  port: value.wholeNumber(1, 65535).optional().describe("Default 22."),
  keyPath: value.text.optional().describe("A private key's file, in OpenSSH or PEM format."),
  keyEnv: value.text
    .optional()
    .describe("The name of an environment variable that holds the key instead."),
  key: value.text.optional().describe("The key's text instead; a secret."),
  passphrase: value.text.optional().describe("The key's passphrase; a secret."),
  password: value.text.optional().describe("The login's password; a secret."),
  agentKey: value
    .shaped(/^\S+ AAAA\S+/, "a public key such as ssh-ed25519 AAAA…")
    .overwrite((line) => line.split(" ", 2).join(" "))
    .optional()
    .describe("A public key: log in through the SSH agent, and offer this one first."),
});

const ssh = login.extend({
  sudoPassword: value.text
    .regex(/^[^\n]*$/, "must be one line")
    .optional()
    .describe("What sudo asks for; a secret. Default: `password`."),
  jump: login
    .extend({ host: value.host, hostKey: value.hostKey.optional() })
    .nullish()
    .describe(
      "A jump host: `host`, and any of `port`, `user`, a key, `password` and `hostKey`. It takes the node's user and key by default. `null` on a node opts out.",
    ),
});

const hostSsh = ssh.extend({
  hostKey: value.hostKey
    .optional()
    .describe(
      "Not for the whole cluster: the host's public key, `ssh-ed25519 AAAA…`. Default: known_hosts, else the first contact.",
    ),
});

const foundLogin = login.extend({
  agentSocket: value.text.optional(),
  knownHosts: z
    .strictObject({
      userFiles: z.array(value.text).optional(),
      globalFiles: z.array(value.text).optional(),
      alias: value.text.optional(),
      strict: z.boolean().optional(),
    })
    .optional(),
});

const foundSsh = foundLogin.extend({ jump: foundLogin.extend({ host: value.host }).optional() });

export type FoundSsh = z.output<typeof foundSsh>;

const tags = z.record(value.text, scalar.transform(String));

const anyNode = z.strictObject({
  role: value
    .oneOf(roles)
    .describe(
      "Required. `master` founds the cluster, `ha` is a further server, `worker` is an agent.",
    ),
  group: value.nodeName.optional().describe("A name for outputs and inventories."),
  privateNetwork: value.text
    .optional()
    .describe(
      "Any label. Nodes with the same one are taken to reach each other privately. Default: one for all `edge` nodes, and one for each cloud network.",
    ),
  ssh: hostSsh.optional().describe("SSH settings over the cluster's."),
  protect: value.flag
    .optional()
    .describe("Refuse to remove it, or to destroy the cluster, until it is applied without this."),
  ha: value.flag
    .optional()
    .describe(
      "On the master: use etcd from the start. Otherwise the first `ha` node restarts it into etcd.",
    ),
  labels: value.labels
    .optional()
    .describe("Node labels. Changing them restarts nothing, and labels that others set stay."),
  taints: z
    .array(value.taint)
    .optional()
    .describe("A list of `key=value:Effect`. Changing them restarts nothing."),
  config: k3sConfig.optional().describe("k3s's own keys, over the cluster's."),
  registries: registries.optional().describe("In the place of the cluster's."),
  proxy: proxy.optional().describe("In the place of the cluster's."),
  packages: z.array(hostPackage).optional().describe("Beside the cluster's."),
  files: z
    .array(hostFile)
    .optional()
    .describe("Beside the cluster's, and over one with the same path."),
  fixHost: value.flag.optional().describe("In the place of the cluster's `fixHosts`."),
});

const edgeNode = anyNode.extend({
  cloud: z
    .literal("edge")
    .describe(
      "`edge`, the default, for a machine that you have; else `aws`, `openstack`, `hetzner` or `libvirt`.",
    ),
  host: value.host.describe(
    "Required. The address or name that SSH reaches, such as `pi1.local`. The kubeconfig uses the master's.",
  ),
  publicAddress: value.ipAddress
    .optional()
    .describe("Its address for nodes on other networks. Default: what `host` resolves to."),
  privateAddress: value.ipAddress
    .optional()
    .describe(
      "The address of one of its own interfaces, for its neighbours and etcd. Default: the one that SSH arrives at.",
    ),
  foundSsh: foundSsh
    .optional()
    .describe(
      "Only in an export: what k3span took from OpenSSH's config and keys. `ssh` goes over it.",
    ),
});

const cloudNode = anyNode.extend({
  count: value
    .wholeNumber(0, 1000)
    .optional()
    .describe("Makes a group of up to 1000: `NAME-0`, `NAME-1` and so on."),
  without: z
    .array(value.nodeName)
    .optional()
    .describe("Members of the group to leave out, by name."),
  tags: tags.optional().describe("Over the cluster's."),
  firewall: z
    .strictObject(network.firewallRules)
    .optional()
    .describe("`ingress` and `egress` rules, added to the cluster's."),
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

/** One of `variants`, by its `cloud`. */
function byCloud(variants: [z.ZodObject, ...z.ZodObject[]]): z.ZodType {
  return z.preprocess(
    (node) => {
      if (!isJsonObject(node)) return node;
      const { cloud = "edge" } = node;
      return { ...node, cloud: typeof cloud === "string" ? cloud.trim().toLowerCase() : cloud };
    },
    z.discriminatedUnion("cloud", variants, {
      error: ({ code }) =>
        code === "invalid_union"
          ? `expected one of ${["edge", ...cloudNames].join(", ")}`
          : undefined,
    }),
  );
}

const nodeSchema = byCloud([
  edgeNode,
  ...cloudNames.map((name) =>
    cloudNode.extend({ cloud: z.literal(name), ...cloudNamed(name).schema.shape }),
  ),
]) as z.ZodType<NodeSpec, NodeInput>;

const anyPool = anyNode.omit({ protect: true, ha: true }).extend({
  role: value.oneOf(["worker"]).optional(),
  ssh: ssh.optional(),
  ...poolKeys,
  ...poolSizeKeys,
});

const hostPool = anyPool.extend({ cloud: edgeNode.shape.cloud, hosts: poolHosts });

const cloudPool = anyPool.extend({
  ...cloudNode.pick({ tags: true, firewall: true }).shape,
});

/** A cloud's own keys stand beside these. libvirt's `memory` is a number of MiB. */
export type PoolSpec = Omit<z.output<typeof anyPool>, "memory"> & {
  cloud: "edge" | CloudName;
  hosts?: string[] | undefined;
  memory?: string | number | undefined;
};
export type PoolInput =
  | (Omit<z.input<typeof hostPool>, "cloud"> & { cloud?: "edge" | undefined })
  | {
      [Name in CloudName]: z.input<typeof cloudPool> & SettingsInput<Name> & { cloud: Name };
    }[CloudName];

const poolSchema = byCloud([
  hostPool,
  ...cloudNames.map((name) =>
    (name === "libvirt" ? cloudPool.omit({ cpu: true }) : cloudPool).extend({
      cloud: z.literal(name),
      ...cloudNamed(name).schema.shape,
    }),
  ),
]) as z.ZodType<PoolSpec, PoolInput>;

const cloudDefaults = z.strictObject(
  Object.fromEntries(cloudNames.map((name) => [name, cloudNamed(name).schema.optional()])),
) as unknown as z.ZodType<
  Record<string, Record<string, unknown> | undefined>,
  { [Name in CloudName]?: SettingsInput<Name> }
>;

const seconds = value.wholeNumber(1, 86400).optional();

export const specSchema = z.strictObject({
  ssh: ssh.optional().describe("SSH settings for all nodes."),
  k3s: z
    .strictObject({
      version: value.k3sVersion
        .optional()
        .describe(
          "A channel (`stable`, `latest`, `testing`, `v1.34`), which is resolved once, or a release (`v1.34.3+k3s1`). Default `stable`.",
        ),
      token: value.token
        .optional()
        .describe(
          "The servers' token; a secret that only `k3span rotate-token` changes. Default: generated, as the workers' always is.",
        ),
      source: value.text
        .optional()
        .describe("A folder or a mirror's URL to install from. Default: k3s's own hosts."),
      config: k3sConfig.optional().describe("k3s's own keys, for all nodes."),
    })
    .optional(),
  reach: value
    .oneOf(["public", "private", "tailnet"])
    .optional()
    .describe(
      "`private` when all nodes share one network: no external addresses, and VXLAN in the place of WireGuard. `tailnet` for [nodes behind NAT](edge.md#nodes-behind-nat). Default `public`.",
    ),
  tailnet: tailnetSchema.optional(),
  timeouts: z
    .strictObject({
      install: seconds.describe(
        "Seconds for cloud-init, and for k3s's installer or uninstaller. Default 600.",
      ),
      start: seconds.describe("Seconds for k3s to start. Default 300."),
      ready: seconds.describe(
        "Seconds for a new node to become Ready, or a server to leave etcd. Default 300.",
      ),
      drain: seconds.describe("Seconds to drain a node. Default 300."),
    })
    .optional(),
  maxUnavailable: value.countOrPercentage
    .optional()
    .describe(
      "How many workers an update restarts at a time: a number, or a share of them such as `25%`. Default 1.",
    ),
  registries: registries
    .optional()
    .describe("k3s's registries.yaml: `mirrors` and `configs`. Set passwords as secrets."),
  proxy: proxy.optional(),
  packages: z
    .array(hostPackage)
    .optional()
    .describe(
      "[Packages](hosts.md#packages-and-files) to install on every host before k3s starts.",
    ),
  files: z
    .array(hostFile)
    .optional()
    .describe("[Files](hosts.md#packages-and-files) to put on every host before k3s starts."),
  fixHosts: value.flag
    .optional()
    .describe(
      "Mend what the check of a host finds, where a script can, and reboot if that takes one.",
    ),
  adminCidrs: network.cidrs
    .optional()
    .describe("On clouds: who may reach SSH and the API. Default: the world."),
  nodeCidrs: network.cidrs
    .optional()
    .describe("On clouds: the nodes' public addresses. Default: the world."),
  firewall: z
    .strictObject({ ...network.firewallRules, exposeKubelet: value.flag.optional() })
    .optional()
    .describe("On clouds: further `ingress` and `egress` rules, and `exposeKubelet`."),
  apiAccess: value
    .oneOf(["direct", "ssh"])
    .optional()
    .describe(
      "With `ssh`, k3span reaches the API [through a server's SSH](edge.md#a-closed-api), and clouds' firewalls admit only the nodes to it. Default: `direct`.",
    ),
  apiLoadBalancer: value.flag
    .optional()
    .describe("Put the servers behind their cloud's load balancer."),
  apiEndpoint: network.endpoint
    .optional()
    .describe(
      "Your own load balancer, as `host` or `host:port`, for certificates, the kubeconfig and workers' joins. Default: the master.",
    ),
  apiVip: network.virtualAddress
    .optional()
    .describe(
      "A free address on the network of your own servers, which [one of them holds](edge.md#a-virtual-address) while its API works.",
    ),
  tags: tags.optional().describe("For every machine on a cloud."),
  clouds: cloudDefaults.optional().describe("By cloud, defaults for its nodes."),
  join: z
    .strictObject({
      host: value.host,
      token: z.string().trim().regex(/^\S+$/, "must not be empty or hold white space").optional(),
      ssh: hostSsh.optional(),
    })
    .optional()
    .describe(
      "In a master's place: `host`, `token` and `ssh` of a server that k3span did not build.",
    ),
  nodes: z
    .record(value.nodeName, nodeSchema)
    .optional()
    .describe("The nodes, by name. A new cluster has one `master`."),
  nodesFile: value.text
    .optional()
    .describe("A file in YAML or JSON with more nodes by name, for more than a stack file holds."),
  pools: z
    .record(poolName, poolSchema)
    .optional()
    .describe("[Pools](pools.md) of workers by name, which grow and shrink. Only in a stack file."),
  ...workloadsSchema.shape,
});

export type SpecInput = z.input<typeof specSchema>;
export type Spec = z.output<typeof specSchema>;
export type SshSpec = NonNullable<NodeSpec["ssh"]>;
export type Proxy = z.output<typeof proxy>;
export type Registries = z.output<typeof registries>;
