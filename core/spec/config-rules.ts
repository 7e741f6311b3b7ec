// What may stand in a `config` block.
import type { Problem } from "../errors";
import { disables, layerConfigs } from "../k3s/config";
import { agentKeys, baseKey, isServerKey, keysAllServersShare, serverKeys } from "../k3s/keys";
import { suggestion } from "./parse";
import type { K3sConfig, Role, Spec } from "./schema";

const needsNode = "k3span manages a server through its Node and its own API";
const refusedAnywhere: Readonly<Record<string, string>> = {
  "node-name": "a node's name is its key under nodes",
  "with-node-id": "a node's name is its key under nodes",
  "cluster-init": "set ha: true on the master instead",
  "cluster-reset": "it would reset etcd at every start",
  "cluster-reset-restore-path": "it would reset etcd at every start",
  "disable-agent": needsNode,
  "disable-apiserver": needsNode,
  rootless: "k3span installs k3s as a system service",
};
const refusedForCluster: Readonly<Record<string, string>> = {
  token: "set k3s.token instead",
  "agent-token": "k3span generates the workers' token",
  server: "the master would join itself; set it on a node",
  "node-ip": "set privateAddress on each node instead",
  "node-external-ip": "set publicAddress on each node instead",
};

interface Entry {
  readonly path: string;
  readonly key: string;
  readonly value: K3sConfig[string];
  /** Undefined in the cluster's own block. */
  readonly role?: Role | undefined;
}

function entries(spec: Spec): Entry[] {
  const of = (config: K3sConfig | undefined, prefix: string, role?: Role): Entry[] =>
    Object.entries(config ?? {}).map(([key, value]) => ({
      path: `${prefix}.config.${key}`,
      key: baseKey(key),
      value,
      role,
    }));
  return [
    ...of(spec.k3s?.config, "k3s"),
    ...Object.entries(spec.nodes ?? {}).flatMap(([name, node]) =>
      of(node.config, `nodes.${name}`, node.role),
    ),
  ];
}

function fault({ key, value, role }: Entry, hasPeers: boolean): string | undefined {
  const reason = refusedAnywhere[key] ?? (role ? undefined : refusedForCluster[key]);
  if (reason) return `cannot be set here: ${reason}`;
  if (role === "worker" && isServerKey(key))
    return "only servers take this key; a worker would exit";
  if (role && keysAllServersShare.has(key) && (hasPeers || role === "ha")) {
    return "must be the same on every server; set it under k3s.config";
  }
  if (key === "write-kubeconfig-mode" && typeof value === "number") {
    return 'YAML may have read this as an octal number; put it in quotes, as in "0640"';
  }
  return undefined;
}

export function configProblems(spec: Spec): Problem[] {
  const hasPeers = Object.values(spec.nodes ?? {}).some(({ role }) => role === "ha");
  const problems = entries(spec).flatMap((entry) => {
    const message = fault(entry, hasPeers);
    return message ? [{ path: entry.path, message }] : [];
  });
  return [...problems, ...serviceLbProblems(spec)];
}

/** Of all that `disable` can list, k3s compares only this when a server joins. */
function serviceLbProblems({ k3s, nodes = {} }: Spec): Problem[] {
  const isOff = (own: K3sConfig = {}): boolean =>
    disables(layerConfigs(k3s?.config ?? {}, own), "servicelb");
  const servers = Object.entries(nodes).filter(([, { role }]) => role !== "worker");
  if (new Set(servers.map(([, { config }]) => isOff(config))).size < 2) return [];
  return servers
    .filter(([, { config }]) => isOff(config) !== isOff())
    .map(([name]) => ({
      path: `nodes.${name}.config.disable`,
      message: "all servers or none must disable servicelb; set that under k3s.config",
    }));
}

/** An unknown key is passed on, since newer releases of k3s add keys. */
export function configWarnings(spec: Spec): string[] {
  return entries(spec)
    .filter(({ key }) => !agentKeys.has(key) && !isServerKey(key))
    .map(({ path, key, role }) =>
      [
        `${path} is not a k3s key that k3span knows; it goes to ${role ? "the node" : "servers only"} as it is.`,
        suggestion(key, [...agentKeys, ...serverKeys]),
      ]
        .join(" ")
        .trim(),
    );
}
