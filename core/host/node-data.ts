// The data that a node's two scripts get.
import { quotedYaml } from "../quoted-text";
import { digest, filterEntries, withoutUndefined } from "../objects";
import type { HostFile, HostPackage } from "../spec/host-schemas";
import type { Timeouts } from "../spec/plan";
import type { K3sConfig, Proxy, Registries, Role } from "../spec/schema";
import * as k3s from "../k3s/config";
import { encodeFiles, encodePackages } from "./provisions";
import type { ScriptData } from "./script";
import { keysAgentsFetch } from "../k3s/keys";

export interface NodeSettings {
  readonly name: string;
  readonly role: Role;
  readonly clusterId: string;
  readonly release: string;
  readonly timeouts: Timeouts;
  readonly proxy?: Proxy | undefined;
  /** A new one installs k3s again if it is missing. */
  readonly repaired?: string | undefined;
}

export interface HostSettings extends NodeSettings {
  /** The user's config of this node, and of the servers. */
  readonly userConfig: K3sConfig;
  readonly serverConfig: K3sConfig;
  readonly privateAddress?: string | undefined;
  /** Whether k3s's files are put in the host's cache beforehand. */
  readonly offline: boolean;
}

/** What a cloud's machine brings. None of it restarts a node that runs without it. */
export interface Registration {
  readonly labels: Readonly<Record<string, string>>;
  readonly providerId?: string | undefined;
  /** For its interface, from which flannel takes that of pods. */
  readonly mtu?: number | undefined;
}

export interface ServiceSettings extends NodeSettings {
  readonly files?: readonly HostFile[] | undefined;
  readonly packages?: readonly HostPackage[] | undefined;
  /** Of an adopted node: the one that its name was first claimed with. */
  readonly password?: string | undefined;
  readonly registration?: Registration | undefined;
  readonly config: K3sConfig;
  readonly serverConfig: K3sConfig;
  /** False disables k3s's metrics-server and restarts nothing; true restarts a server that had it so. */
  readonly metricsServer?: boolean | undefined;
  readonly registries?: Registries | undefined;
  readonly token: string;
  /** The cluster's secret, which no node holds. */
  readonly secret: string;
  readonly machineId?: string | undefined;
  readonly behindBalancer: boolean;
  readonly isInTailnet?: boolean | undefined;
  /** On a server: the API's virtual address. */
  readonly vip?: string | undefined;
  /** A new one restarts k3s. */
  readonly revision?: string | undefined;
  /** The ids of the last rotation of certificates, and of the last restore. Only plans read them. */
  readonly certificates?: string | undefined;
  readonly restored?: string | undefined;
}

const serviceOf = (role: Role): string => (role === "worker" ? "k3s-agent" : "k3s");
const shortDigest = (...parts: unknown[]): string => digest(JSON.stringify(parts)).slice(0, 16);

/** The release is not among it, so that an upgrade changes only `service`, at the node's turn. */
export function hostData(node: HostSettings): ScriptData {
  return {
    owner: `${node.clusterId} ${node.name} (${node.role})`,
    service: serviceOf(node.role),
    data_dir: k3s.dataDir(node.userConfig),
    kubeconfig: k3s.kubeconfigPath(node.userConfig),
    private_address: node.privateAddress,
    proxy: node.proxy?.url,
    ...withoutUndefined({ revision: node.repaired }),
  };
}

/** All that host.sh needs. */
export function installData(node: HostSettings): ScriptData {
  return {
    ...hostData(node),
    version: node.release,
    families: k3s.ipFamilies(node.serverConfig).join(" "),
    offline: node.offline,
    skip_selinux: k3s.configText(node.userConfig, "selinux") === "false",
    time_limit: node.timeouts.install,
  };
}

/** What every script needs, and cluster.sh beyond that. */
export function clusterData(
  node: Pick<HostSettings, "name" | "clusterId" | "timeouts" | "userConfig"> & {
    readonly sudoPassword: string | undefined;
  },
): ScriptData {
  return {
    node: node.name,
    sudo_password: node.sudoPassword,
    kubeconfig: k3s.kubeconfigPath(node.userConfig),
    selector: `${k3s.ownerLabel}=${node.clusterId}`,
    ready_limit: node.timeouts.ready,
    drain_limit: node.timeouts.drain,
  };
}

/** Seconds. AWS takes up to five minutes to register a target, and only then begins its health checks. */
export const balancerWait = 600;

export function serviceData(node: ServiceSettings): ScriptData {
  const { config, role, release, files = [] } = node;
  const isServer = role !== "worker";
  const metrics = isServer ? node.metricsServer : undefined;
  const registries = node.registries
    ? quotedYaml(node.registries, { defaultKeyType: "QUOTE_DOUBLE" })
    : "";
  // An ha server's `cluster-init` says nothing, as it has had etcd from its start.
  const effective = role === "ha" ? { ...config, "cluster-init": null } : config;
  const environment = proxyEnvironment(node);
  const { configs = {}, auths = {} } = node.registries ?? {};
  const logins = [
    ...Object.values(configs).map(({ auth }) => auth),
    ...Object.values(auths),
  ].flatMap((auth) =>
    [auth?.password, auth?.auth, auth?.identity_token].flatMap((secret) => secret || []),
  );
  return {
    role,
    version: release,
    config: k3s.renderConfig(withPassiveKeys(config, metrics, node.registration)),
    registries,
    environment,
    fingerprint: shortDigest(
      k3s.restartFingerprint(effective, release),
      registries,
      environment,
      node.revision,
      ...files
        .filter(({ restart }) => restart)
        .map((file) => encodeFiles([file]))
        .sort(),
    ),
    // Apart from the fingerprint, so that a worker which has never been told of them keeps running.
    cluster_settings: isServer
      ? ""
      : shortDigest([...keysAgentsFetch].map((key) => k3s.configText(node.serverConfig, key))),
    ...(isServer && {
      metrics,
      // Under a cloud's own controller, the node has no address for flannel until that runs.
      awaits_flannel:
        k3s.configText(config, "flannel-backend") !== "none" &&
        k3s.configText(config, "disable-cloud-controller") !== "true",
      token: node.token,
      token_sum: digest(node.token),
    }),
    // What k3s has moved on from, it cannot be taken back to.
    era: shortDigest(node.secret, release, node.token, effective["cluster-init"]),
    server_url: k3s.configText(config, "server"),
    secrets: [...k3s.secretsIn(config), ...logins, node.proxy?.url ?? ""].join("\n"),
    // k3s admits a name only with the password that first claimed it.
    node_password: node.password ?? digest(`${node.name}\n${node.secret}`).slice(0, 32),
    // Scripts do without these, so they take no room in the state while they are empty.
    ...withoutUndefined({
      server_wait: node.behindBalancer ? balancerWait : undefined,
      healthz_port: k3s.componentFlag(config, "kubelet-arg", "healthz-port"),
      files: encodeFiles(files),
      packages: encodePackages(node.packages ?? []),
      mtu: node.registration?.mtu,
      vip: node.vip,
      api_port: node.vip && k3s.apiPort(config),
      machine: node.machineId,
      repaired: node.repaired,
      certificates: node.certificates,
      restored: node.restored,
    }),
  };
}

/** Adds the keys that restart nothing, and so are no part of the fingerprint. */
function withPassiveKeys(
  config: K3sConfig,
  metrics: boolean | undefined,
  { labels, providerId }: Registration = { labels: {} },
): K3sConfig {
  const ownLabels = [config["node-label"] ?? []].flat().map((it) => String(it).split("=")[0]);
  const hasOwnId = k3s.componentFlag(config, "kubelet-arg", "provider-id") !== undefined;
  const added = {
    "disable+": metrics === false ? ["metrics-server"] : [],
    "node-label+": Object.entries(labels)
      .filter(([key]) => !ownLabels.includes(key))
      .map(([key, value]) => `${key}=${value}`),
    "kubelet-arg+": providerId && !hasOwnId ? [`provider-id=${providerId}`] : [],
  };
  return k3s.layerConfigs(
    config,
    filterEntries(added, (items) => items.length > 0),
  );
}

/** k3s adds its own ranges and names to NO_PROXY, but not those of the nodes. */
function proxyEnvironment({ proxy, isInTailnet }: ServiceSettings): string {
  if (!proxy) return "";
  const direct = [
    "localhost",
    "127.0.0.0/8",
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "fc00::/7",
    ...(isInTailnet ? ["100.64.0.0/10"] : []),
    ...(proxy.noProxy ?? []),
  ];
  return `HTTP_PROXY=${proxy.url}\nHTTPS_PROXY=${proxy.url}\nNO_PROXY=${direct.join(",")}\n`;
}
