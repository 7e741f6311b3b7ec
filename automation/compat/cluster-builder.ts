// cluster-builder's flat snake_case nodes, in k3span's terms.
import { z } from "zod";
import { K3spanError } from "../../core/errors";
import { tokenPassword } from "../../core/k3s/config";
import { withoutUndefined } from "../../core/objects";
import { parse } from "../../core/spec/parse";
import { roles } from "../../core/spec/schema";
import * as value from "../../core/values/schemas";
import { asNodeName, nameForNode, twoWords } from "../names";
import type { AddNodesOptions, NewNode } from "../operations/nodes/add-node";

/** Its callers send an empty string or null for what they leave out. */
const optional = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  z.preprocess((given) => (given === "" || given === null ? undefined : given), schema.optional());
const text = optional(z.string());
const word = optional(z.union([z.string().trim(), z.int().transform(String)], "expected text"));
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[] | undefined> =>
  optional(
    z.preprocess(
      (given) =>
        typeof given === "string" ? given.split(",").map((it) => it.trim()) : [given].flat(),
      z.array(item),
    ),
  );

const port = value.wholeNumber(0, 65535);
const anyPort = optional(z.union([z.literal([-1, "-1"]).transform(() => 0), port]));
const portRule = {
  from: anyPort,
  to: anyPort,
  protocol: word.pipe(
    optional(value.oneOf(["tcp", "udp", "all", "-1"])) as z.ZodType<
      string | undefined,
      string | undefined
    >,
  ),
};

const flatNodeSchema = z.strictObject({
  cloud: optional(value.oneOf(["edge", "aws", "openstack"])),
  k3s_role: value.oneOf(roles),
  cluster_name: word,
  resource_name: word,
  ha: optional(value.flag),
  master_ip: optional(value.host),
  k3s_token: word,
  node_labels: listOf(value.shaped(/=/, "key=value")),

  ssh_user: word,
  ssh_port: optional(value.wholeNumber(1, 65535)),
  ssh_auth_method: optional(value.oneOf(["key", "password"])),
  ssh_key: text,
  ssh_key_path: text,
  ssh_private_key: text,
  ssh_private_key_path: text,
  ssh_key_name: word,
  ssh_password: text,
  // k3span's own, for a master that it did not build.
  master_ssh_user: word,
  master_ssh_port: optional(value.wholeNumber(1, 65535)),
  master_ssh_key: text,

  edge_device_ip: optional(value.host),
  ami: word,
  instance_type: word,
  security_group_id: word,
  tcp_ports: listOf(port),
  udp_ports: listOf(port),
  custom_ingress_ports: listOf(z.strictObject({ ...portRule, source: listOf(z.string()) })),
  custom_egress_ports: listOf(z.strictObject({ ...portRule, destination: listOf(z.string()) })),
  openstack_image_id: word,
  openstack_flavor_id: word,
  network_id: word,
  use_block_device: optional(value.flag),
  volume_size: optional(value.wholeNumber(0, 65536)),
  floating_ip_pool: word,
  floating_ip: word,
  floating_ip_id: word,
});

type FlatNode = z.output<typeof flatNodeSchema>;

/** Whether this is one flat node, or `{"nodes": [...]}` of them. */
export function isFlat(input: object): boolean {
  const { nodes } = input as { nodes?: unknown };
  const hasFlatKey = (node: unknown): boolean =>
    node instanceof Object &&
    Object.keys(node).some((key) => key.includes("_") && key in flatNodeSchema.shape);
  return hasFlatKey(input) || (Array.isArray(nodes) && nodes.some(hasFlatKey));
}

export interface Translation {
  readonly cluster?: string | undefined;
  readonly requestId?: string | undefined;
  readonly env: NodeJS.ProcessEnv;
}

/** Keys beside `nodes` hold for all of them. */
export function fromFlat(
  input: object,
  { cluster, requestId, env }: Translation,
): AddNodesOptions & { nodes: NewNode[] } {
  const { nodes: list, ...shared } = input as { nodes?: unknown };
  const withShared = z.preprocess(
    (node) => (node instanceof Object ? { ...shared, ...node } : node),
    flatNodeSchema,
  );
  const flats =
    list === undefined
      ? [parse(flatNodeSchema, input, "The node")]
      : parse(z.object({ nodes: z.array(withShared) }), { nodes: list }, "The request").nodes;
  const agreed = <Key extends keyof FlatNode>(key: Key): FlatNode[Key] | undefined => {
    const [first, other] = new Set(flats.map((flat) => flat[key]).filter((it) => it !== undefined));
    if (other === undefined) return first;
    throw new K3spanError("invalid-input", `${key}: the nodes of one request must agree on this.`);
  };

  const master = flats.find(({ k3s_role }) => k3s_role === "master");
  if (master?.master_ip)
    throw new K3spanError(
      "invalid-input",
      "master_ip: a master founds its own cluster; leave this out.",
    );
  const [token, named] = [agreed("k3s_token"), cluster ?? agreed("cluster_name")];
  const nodes = flats.map((flat, index) => toNode(flat, index, requestId, env));
  if (master) {
    const seed = requestId ?? master.edge_device_ip;
    return {
      nodes,
      cluster: named ?? twoWords(seed && `cluster ${seed}`).replace("-", "_"),
      k3s: token ? { token: tokenPassword(token) } : undefined,
    };
  }
  const login = {
    user: agreed("master_ssh_user"),
    port: agreed("master_ssh_port"),
    keyPath: agreed("master_ssh_key"),
  };
  const masterSsh = Object.values(login).some(Boolean) ? withoutUndefined(login) : undefined;
  return { nodes, cluster: named, masterIp: agreed("master_ip"), token, masterSsh };
}

function toNode(
  flat: FlatNode,
  index: number,
  requestId: string | undefined,
  env: NodeJS.ProcessEnv,
): NewNode {
  const { cloud = "edge", edge_device_ip: host, ssh_auth_method: method } = flat;
  if (cloud === "edge" && !host)
    throw new K3spanError(
      "invalid-input",
      "edge_device_ip: an edge node needs its host's address.",
    );
  const generated =
    cloud === "edge"
      ? `edge-${twoWords(`${host} ${flat.ssh_port ?? 22}`)}`
      : nameForNode({ cloud }, index, requestId);
  const keyPath =
    flat.ssh_key ?? flat.ssh_key_path ?? flat.ssh_private_key ?? flat.ssh_private_key_path;
  const onCloud = {
    edge: () => ({ host }),
    aws: () => awsKeys(flat, env),
    openstack: () => openStackKeys(flat),
  };
  return withoutUndefined({
    name: asNodeName(flat.resource_name ?? generated),
    role: flat.k3s_role,
    cloud,
    ha: flat.k3s_role === "master" ? flat.ha : undefined,
    labels: flat.node_labels && labelsFromPairs(flat.node_labels),
    ssh: withoutUndefined({
      user: flat.ssh_user,
      port: flat.ssh_port,
      keyPath: method === "password" ? undefined : keyPath,
      password: method === "key" ? undefined : flat.ssh_password,
    }),
    ...onCloud[cloud](),
  }) as NewNode;
}

function awsKeys(flat: FlatNode, env: NodeJS.ProcessEnv): object {
  return {
    region: env.TF_VAR_aws_region || env.AWS_REGION || undefined,
    image: flat.ami,
    instanceType: flat.instance_type,
    diskSize: flat.volume_size || undefined,
    keyName: flat.ssh_key_name,
    securityGroupIds: flat.security_group_id && [flat.security_group_id],
    firewall: firewall(flat),
  };
}

function openStackKeys(flat: FlatNode): object {
  const existing = flat.floating_ip ?? flat.floating_ip_id;
  return {
    image: flat.openstack_image_id,
    flavor: flat.openstack_flavor_id,
    network: flat.network_id,
    bootFromVolume: flat.use_block_device,
    diskSize: (flat.use_block_device && flat.volume_size) || undefined,
    floatingIp: existing ?? flat.floating_ip_pool !== undefined,
    floatingIpPool: existing ? undefined : flat.floating_ip_pool,
    keyName: flat.ssh_key_name,
    securityGroups: flat.security_group_id && [flat.security_group_id],
    firewall: firewall(flat),
  };
}

/** An existing group is used as it is, so ports are only for one that is made. */
function firewall(flat: FlatNode): object | undefined {
  const rule = ({
    protocol = "tcp",
    from,
    to = from,
  }: {
    protocol?: string;
    from?: number;
    to?: number;
  }): object =>
    protocol === "all" || protocol === "-1"
      ? { protocol: "all" }
      : { protocol, ports: from === to ? from : `${from}-${to}` };
  const ingress = [
    ...(flat.tcp_ports ?? []).map((from) => rule({ from })),
    ...(flat.udp_ports ?? []).map((from) => rule({ protocol: "udp", from })),
    ...(flat.custom_ingress_ports ?? []).map((it) =>
      withoutUndefined({ ...rule(it), sources: it.source }),
    ),
  ];
  const egress = (flat.custom_egress_ports ?? []).map((it) =>
    withoutUndefined({ ...rule(it), destinations: it.destination }),
  );
  const rules = Object.entries({ ingress, egress }).filter(([, list]) => list.length > 0);
  return flat.security_group_id || rules.length === 0 ? undefined : Object.fromEntries(rules);
}

export function labelsFromPairs(pairs: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", ...rest] = pair.split("=");
      return [key, rest.join("=")];
    }),
  );
}
