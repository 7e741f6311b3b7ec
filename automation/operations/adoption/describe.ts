// What the record is to say of a cluster that has been discovered.
import { randomBytes } from "node:crypto";
import {
  addressesOf,
  marksOf,
  ownSettingsOf,
  sharedSettingsOf,
} from "../../../core/adoption/settings";
import { apiPort, tokenPassword } from "../../../core/k3s/config";
import { apiUrl } from "../../../core/k3s/kubeconfig";
import type { Role } from "../../../core/k3s/types";
import { encryptionIn } from "../../../core/lifecycle/encryption";
import { namePrefix } from "../../../core/lifecycle/machines";
import { foundingSettings, sharedSettings } from "../../../core/lifecycle/transitions";
import { defaults } from "../../../core/spec/plan";
import type { Adoption } from "../../../core/state/adoption";
import type { ClusterMemory, NodeMemory } from "../../../core/state/cluster-state";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import { type Discovery, isServerNode, type Reached } from "./discover";

/** @param channel the one that a stack file of that name asks for, if any */
export async function describeAdoption(
  { entry, reached, jumpHosts, kubeNodes }: Discovery,
  record: ClusterRecord | undefined,
  { cluster, channel }: { readonly cluster: string; readonly channel: string | undefined },
): Promise<Omit<Adoption, "dropped">> {
  const isServer = ({ installation }: Reached): boolean => installation.service === "k3s";
  const servers = reached.filter(isServer);
  const founder = servers.find(({ installation }) => !installation.config.server) ?? servers[0];
  const members = reached.map((it) => {
    const { name } = it.kubeNode.metadata;
    const isMaster = record ? record.memory.nodes[name]?.role === "master" : it === founder;
    const role: Role = isMaster ? "master" : isServer(it) ? "ha" : "worker";
    return { ...it, name, role, host: it.node.host };
  });
  const master = members.find(({ role }) => role === "master");

  const running = record && combinedSpec(record);
  const shared = running
    ? { reach: running.reach ?? defaults.reach, config: running.k3s?.config ?? {} }
    : sharedSettingsOf([
        ...members.filter((it) => it === master),
        ...members.filter(({ role }) => role === "ha"),
      ]);
  const joinUrls = kubeNodes
    .filter(isServerNode)
    .flatMap((node) => addressesOf(node, shared.reach === "public" ? "ExternalIP" : "InternalIP"))
    .map((address) => apiUrl(address, apiPort(shared.config)));

  const { release, token, agentToken, hasEtcd, config } = entry.installation;
  const byName = <T>(make: (member: (typeof members)[number]) => T): Record<string, T> =>
    Object.fromEntries(members.map((member) => [member.name, make(member)]));
  const own = byName((member) => ownSettingsOf(member, shared, joinUrls));
  const found = { reach: shared.reach, k3s: { config: shared.config }, nodes: own };
  const added = {
    k3s: { version: release },
    nodes: byName(({ node, role, kubeNode }) => ({
      ...node,
      ...marksOf(kubeNode),
      role,
      protect: true,
      ...(role === "master" && hasEtcd && { ha: true }),
    })),
  };
  const spec = combinedSpec({ file: {}, added, found, removed: [] });

  const memory: ClusterMemory = {
    // Hosts, Nodes and objects that an earlier stack marked stay this cluster's.
    clusterId:
      record?.memory.clusterId ?? entry.installation.clusterId ?? randomBytes(8).toString("hex"),
    token: tokenPassword(token),
    agentToken: tokenPassword(agentToken),
    caHash: /^K10([\da-f]+)::/.exec(token)?.[1] ?? "",
    secretsEncryption: encryptionIn(config) ?? false,
    version: { requested: channel ?? release, release },
    etcd: hasEtcd,
    founding: foundingSettings(spec),
    shared: sharedSettings(spec),
    namePrefix: namePrefix(cluster),
    front: master?.name,
    jumpKeys: Object.fromEntries(
      await Promise.all(
        Object.entries(jumpHosts.keys).map(async ([at, key]) => [at, await key] as const),
      ),
    ),
    nodes: byName(({ name, role, host, shell, installation }): NodeMemory => {
      const { privateAddress = "", publicAddress = privateAddress } = own[name] ?? {};
      return {
        ...{ role, cloud: "edge", protect: true, isAdopting: true },
        ...{
          host,
          port: shell.connection.port ?? defaults.ssh.port,
          hostKey: shell.connection.hostKey,
        },
        ...{ privateAddress, publicAddress, password: installation.password || undefined },
        // The server that founded the cluster has left, and this one must never found another.
        rejoins: role === "master" && installation.config.server ? true : undefined,
      };
    }),
  };
  return { added, found, memory };
}
