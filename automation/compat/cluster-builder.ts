// cluster-builder's flat snake_case node, and the names of its outputs.
import { z } from "zod";
import { K3spanError } from "../../core/errors";
import { tokenPassword } from "../../core/k3s/config";
import { parse } from "../../core/spec/parse";
import { roles } from "../../core/spec/schema";
import * as value from "../../core/spec/values";
import type { AddNodeOptions, AddNodeResult } from "../operations/add-node";

/** Its callers send an empty string or null for what they leave out. */
const optional = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  z.preprocess((given) => (given === "" || given === null ? undefined : given), schema.optional());
const text = optional(z.string());

const flatNodeSchema = z.strictObject({
  cloud: optional(value.oneOf(["edge"])),
  k3s_role: value.oneOf(roles),
  cluster_name: text,
  resource_name: text,
  ha: optional(value.flag),
  master_ip: text,
  k3s_token: text,
  edge_device_ip: value.host,
  ssh_user: text,
  ssh_port: optional(value.wholeNumber(1, 65535)),
  ssh_auth_method: optional(value.oneOf(["key", "password"])),
  ssh_key: text,
  ssh_key_path: text,
  ssh_private_key: text,
  ssh_private_key_path: text,
  ssh_password: text,
  node_labels: optional(z.array(value.shaped(/=/, "key=value"))),
});

export function isFlatNode(input: object): boolean {
  return "k3s_role" in input;
}

export function fromFlatNode(input: object): AddNodeOptions {
  const flat = parse(flatNodeSchema, input, "The node");
  if (flat.k3s_role === "master" && flat.master_ip) {
    throw new K3spanError(
      "invalid-input",
      "master_ip: a master founds its own cluster; leave this out.",
    );
  }
  const keyPath =
    flat.ssh_key ?? flat.ssh_key_path ?? flat.ssh_private_key ?? flat.ssh_private_key_path;
  return {
    cluster: flat.cluster_name,
    masterIp: flat.master_ip,
    name: flat.resource_name?.toLowerCase().replaceAll("_", "-"),
    role: flat.k3s_role,
    host: flat.edge_device_ip,
    ha: flat.k3s_role === "master" ? flat.ha : undefined,
    k3s: flat.k3s_token ? { token: tokenPassword(flat.k3s_token) } : undefined,
    labels: flat.node_labels && labelsFromPairs(flat.node_labels),
    ssh: {
      user: flat.ssh_user,
      port: flat.ssh_port,
      keyPath: flat.ssh_auth_method === "password" ? undefined : keyPath,
      password: flat.ssh_auth_method === "key" ? undefined : flat.ssh_password,
    },
  };
}

export function labelsFromPairs(pairs: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const [key = "", ...rest] = pair.split("=");
      return [key, rest.join("=")];
    }),
  );
}

export function toFlatOutputs(
  node: AddNodeOptions,
  result: AddNodeResult,
  token: string | undefined,
): object {
  const address = result.nodes?.[result.name]?.publicAddress ?? null;
  return {
    cluster_name: result.clusterName,
    resource_name: result.name,
    k3s_role: node.role,
    master_ip: result.masterIp ?? null,
    k3s_token: token ?? null,
    worker_ip: node.role === "worker" ? address : null,
    ha_ip: node.role === "ha" ? address : null,
    edge_device_ip: "host" in node ? node.host : undefined,
  };
}
