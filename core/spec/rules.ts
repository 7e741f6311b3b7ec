// Rules that span several parts of a spec.
import type { Problem } from "../errors";
import { nodeCapacity } from "../k3s/capacity";
import { withoutUndefined } from "../objects";
import { configProblems } from "./config-rules";
import { fileProblems } from "./host-files";
import { serverConfig, sshEndpoint } from "./plan";
import type { Spec } from "./schema";
import { hasWorkloads } from "./workload-schemas";
import { tailnetProblems, vipProblems } from "./edge-rules";

export function ruleProblems(spec: Spec): Problem[] {
  return [
    ...roleProblems(spec),
    ...joinProblems(spec),
    ...sharedHosts(spec),
    ...capacityProblems(spec),
    ...configProblems(spec),
    ...fileProblems(spec),
    ...tailnetProblems(spec),
    ...vipProblems(spec),
  ];
}

export function serverWarnings(spec: Spec): string[] {
  const count = Object.values(spec.nodes ?? {}).filter(({ role }) => role !== "worker").length;
  // How many servers another's cluster has is not known here.
  if (spec.join || count % 2 === 1) return [];
  return [
    `${count} servers survive no more failures than ${count - 1}, and fail more often. Use an odd number.`,
  ];
}

export function missingMaster(spec: Spec): Problem[] {
  if (spec.join) return missingAccess(spec);
  if (Object.values(spec.nodes ?? {}).some(({ role }) => role === "master")) return [];
  return [{ path: "nodes", message: "no node has the role master; a cluster starts with one" }];
}

function missingAccess(spec: Spec): Problem[] {
  const { join, nodes = {} } = spec;
  const needs = {
    "join.token": !join?.token && Object.keys(nodes).length > 0 && "nodes need the token of",
    "join.ssh": !join?.ssh && hasWorkloads(spec) && "manifests need a login on",
  };
  return Object.entries(needs).flatMap(([path, need]) =>
    need ? [{ path, message: `${need} the server at ${join?.host}` }] : [],
  );
}

function joinProblems(spec: Spec): Problem[] {
  const { join, nodes = {}, apiAccess, apiLoadBalancer, apiEndpoint, apiVip, reach } = spec;
  const paths = [
    ...Object.keys(nodes)
      .filter((name) => nodes[name]?.role === "master")
      .map((name) => `nodes.${name}.role`),
    ...(apiAccess === "ssh" ? ["apiAccess"] : []),
    ...(apiLoadBalancer ? ["apiLoadBalancer"] : []),
    ...(apiEndpoint ? ["apiEndpoint"] : []),
    ...(apiVip ? ["apiVip"] : []),
    ...(reach === "tailnet" ? ["reach"] : []),
  ];
  const message = `is for a cluster that k3span founds, and this one joins the server at ${join?.host}`;
  return join ? paths.map((path) => ({ path, message })) : [];
}

function roleProblems(spec: Spec): Problem[] {
  const [first, ...others] = Object.entries(spec.nodes ?? {})
    .filter(([, { role }]) => role === "master")
    .map(([name]) => name);
  return others.map((name) => ({
    path: `nodes.${name}.role`,
    message: `${first} is the master already; further servers take the role ha`,
  }));
}

function sharedHosts(spec: Spec): Problem[] {
  const holders = new Map<string, string>();
  return Object.entries(spec.nodes ?? {}).flatMap(([name, node]) => {
    if (node.host === undefined) return [];
    // Behind two jump hosts, one private address is two machines.
    const { jump, port } = { ...spec.ssh, ...withoutUndefined(node.ssh ?? {}) };
    const endpoint = `${sshEndpoint(node.host, port)} ${jump?.host}`;
    const holder = holders.get(endpoint);
    holders.set(endpoint, holder ?? name);
    if (!holder) return [];
    return {
      path: `nodes.${name}.host`,
      message: `${node.host} is node ${holder} already; a host runs one node`,
    };
  });
}

function capacityProblems(spec: Spec): Problem[] {
  const path = "k3s.config.cluster-cidr";
  const capacity = nodeCapacity(serverConfig(spec));
  if (capacity === undefined) return [{ path, message: "expected a range such as 10.42.0.0/16" }];
  const count = Object.keys(spec.nodes ?? {}).length;
  if (count <= capacity) return [];
  return [
    {
      path,
      message:
        `holds pod ranges for ${capacity} nodes, and there are ${count}. ` +
        "A wider one, such as 10.44.0.0/14, must be chosen before the cluster is made",
    },
  ];
}
