// Makes a node's config.yaml.
import { isIP } from "node:net";
import { quotedYaml } from "../quoted-text";
import { digest, filterEntries, sortedEntries } from "../objects";
import type { K3sConfig, Reach, Role } from "./types";
import { agentKeys, baseKey, foundingDefaults, secretKeys } from "./keys";

/** Marks the Nodes that k3span registered, which are the only ones that it retires. */
export const ownerLabel = "k3span.io/cluster";

export interface NodeConfigArgs {
  readonly name: string;
  readonly role: Role;
  readonly clusterId: string;
  readonly reach: Reach;
  /** The name or address that the operator reaches the host by. */
  readonly host: string;
  /** One of each for each of the cluster's IP families. */
  readonly privateAddresses: readonly string[];
  readonly publicAddresses: readonly string[];
  /** The private address's interface, when the default route uses another. */
  readonly privateInterface?: string | undefined;
  /** A load balancer's name or address, for a server's certificate. */
  readonly apiHost?: string | undefined;
  /** How the node founds or joins the cluster: its tokens, and `server` or `cluster-init`. */
  readonly membership: K3sConfig;
  readonly taints: readonly string[];
  readonly providerId?: string | undefined;
  readonly clusterConfig: K3sConfig;
  readonly nodeConfig: K3sConfig;
}

export function nodeConfig(args: NodeConfigArgs): K3sConfig {
  const isServer = args.role !== "worker";
  const defaults: K3sConfig = {
    ...args.membership,
    "node-name": args.name,
    "node-ip": args.privateAddresses.join(","),
    ...podNetwork(args),
  };
  const shared = filterEntries(
    args.clusterConfig,
    (_, key) => isServer || agentKeys.has(baseKey(key)),
  );
  // Appended last, so that a user's own list adds to these and cannot drop them.
  const required: K3sConfig = {
    "node-label+": [`${ownerLabel}=${args.clusterId}`],
    "kubelet-arg+": args.providerId ? [`provider-id=${args.providerId}`] : [],
    "node-taint+": [...args.taints],
    "tls-san+": isServer
      ? [...new Set([args.host, ...args.publicAddresses, args.apiHost ?? args.host])]
      : [],
  };
  return layerConfigs(defaults, shared, args.nodeConfig, required);
}

function podNetwork({ reach, role, publicAddresses, privateInterface }: NodeConfigArgs): K3sConfig {
  if (reach === "private") return { "flannel-iface": privateInterface ?? null };
  const isServer = role !== "worker";
  return {
    "node-external-ip": publicAddresses.join(","),
    // It also makes metrics-server ask kubelets at their external addresses.
    "flannel-external-ip": isServer || null,
    ...(reach === "tailnet"
      ? { "flannel-iface": "tailscale0", "flannel-conf": "/var/lib/k3span/tailnet/flannel.json" }
      : { "flannel-backend": isServer ? "wireguard-native" : null }),
  };
}

/** As k3s layers its files: a later value wins, and `key+` appends. Null removes a key. */
export function layerConfigs(...layers: readonly K3sConfig[]): K3sConfig {
  const merged: K3sConfig = {};
  for (const [key, value] of layers.flatMap(sortedEntries)) {
    const name = baseKey(key);
    merged[name] = key === name ? value : [merged[name] ?? [], value ?? []].flat();
  }
  return filterEntries(merged, (value) => [value ?? []].flat().length > 0);
}

export function renderConfig(config: K3sConfig): string {
  return quotedYaml(config);
}

/** Changes exactly when k3s must restart. It reads the keys left out only when it first joins. */
export function restartFingerprint(config: K3sConfig, version: string): string {
  const { server, "node-taint": taints, ...effective } = config;
  const token = tokenPassword(configText(config, "token") ?? "");
  return digest(`${version}\n${renderConfig({ ...effective, token })}`).slice(0, 32);
}

/** A key's value as text; a list is joined as k3s's flags take it. */
export function configText(config: K3sConfig, key: string): string | undefined {
  return config[key]?.toString();
}

/** 4, 6 or both, in the order of `cluster-cidr`, which a node's addresses must follow. */
export function ipFamilies(config: K3sConfig): number[] {
  return podRange(config)
    .split(",")
    .map((range) => (range.includes(":") ? 6 : 4));
}

/** The public address stands in for the private one of its own family. */
export function nodeAddresses(
  privateAddresses: string[],
  publicAddress: string | undefined,
): Pick<NodeConfigArgs, "privateAddresses" | "publicAddresses"> {
  const publicAddresses = privateAddresses.map((own) =>
    publicAddress && isIP(publicAddress) === isIP(own) ? publicAddress : own,
  );
  return { privateAddresses, publicAddresses };
}

export function dataDir(config: K3sConfig): string {
  return configText(config, "data-dir") ?? "/var/lib/rancher/k3s";
}

export function apiPort(config: K3sConfig): number {
  return Number(configText(config, "https-listen-port") ?? 6443);
}

export function kubeconfigPath(config: K3sConfig): string {
  return configText(config, "write-kubeconfig") ?? "/etc/rancher/k3s/k3s.yaml";
}

/** Whether `disable` lists one of k3s's packaged components. */
export function disables(config: K3sConfig, component: string): boolean {
  const names = configText(config, "disable")?.split(",") ?? [];
  return names.some((name) => name.trim() === component);
}

/** How pods' traffic crosses between nodes; `none` when a network plugin of the user's carries it. */
export function flannelBackend(reach: Reach, clusterConfig: K3sConfig): string {
  const byReach = { public: "wireguard-native", private: "vxlan", tailnet: "extension" };
  return configText(clusterConfig, "flannel-backend") ?? byReach[reach];
}

export function needsWireGuard(reach: Reach, clusterConfig: K3sConfig): boolean {
  return flannelBackend(reach, clusterConfig) === "wireguard-native";
}

export function podRange(config: K3sConfig): string {
  return configText(config, "cluster-cidr") ?? foundingDefaults["cluster-cidr"];
}

/** The ranges of pods and of services, with one for each IP family. */
export function clusterRanges(config: K3sConfig): { key: string; range: string }[] {
  return (["cluster-cidr", "service-cidr"] as const).flatMap((key) =>
    (configText(config, key) ?? foundingDefaults[key])
      .split(",")
      .map((range) => ({ key, range: range.trim() })),
  );
}

/** The value that a list such as `kubelet-arg` gives a flag, with or without its dashes. */
export function componentFlag(config: K3sConfig, key: string, flag: string): string | undefined {
  const args = [config[key] ?? []].flat().map((arg) => String(arg).replace(/^-+/, ""));
  return args.findLast((arg) => arg.startsWith(`${flag}=`))?.slice(flag.length + 1);
}

export function secretsIn(config: K3sConfig): string[] {
  return [...secretKeys].flatMap((key) => configText(config, key) ?? []).map(tokenPassword);
}

/** The form of a token with which a joining node verifies the server before it sends anything. */
export function secureToken(caHash: string, user: "server" | "node", password: string): string {
  return `K10${caHash}::${user}:${password}`;
}

export function tokenPassword(token: string): string {
  return token.replace(/^K10[0-9a-f]*::[^:]*:/, "");
}
