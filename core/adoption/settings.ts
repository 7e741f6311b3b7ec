// Parts what a cluster's hosts run with into the cluster's settings and each node's own.
import { isDeepStrictEqual } from "node:util";
import type { KubeNode } from "../host/query";
import { ownerLabel } from "../k3s/config";
import { isServerKey, keysAllServersShare } from "../k3s/keys";
import type { K3sConfig, Role } from "../k3s/types";
import { appliedKey, decodeEntry } from "../lifecycle/roster-entry";
import { filterEntries, withoutUndefined } from "../objects";
import { proxy } from "../spec/host-schemas";
import type { NodeSpec, Proxy } from "../spec/schema";
import type { FoundSettings } from "../state/found-settings";
import type { Installation } from "./installation";

/** A node that is to be adopted. */
export interface Member {
  readonly name: string;
  readonly role: Role;
  /** Where SSH reaches it. */
  readonly host: string;
  readonly installation: Installation;
  readonly kubeNode: KubeNode;
}

type Shared = Required<Pick<FoundSettings, "reach">> & { readonly config: K3sConfig };

/** k3span sets these itself, from the record. */
const managedKeys =
  /^(config|(agent-)?token(-file)?|server|cluster-init|node-name|with-node-id|node-ip|secrets-encryption|cluster-reset.*)$/;

/** `reach: public` stands for these. */
const publicNetwork: K3sConfig = {
  "flannel-backend": "wireguard-native",
  "flannel-external-ip": true,
};

export function addressesOf({ status }: KubeNode, type: "InternalIP" | "ExternalIP"): string[] {
  return (status.addresses ?? []).filter((it) => it.type === type).map(({ address }) => address);
}

/** @param servers the master first */
export function sharedSettingsOf(servers: readonly Member[]): Shared {
  const configs = servers.map(({ installation }) => installation.config);
  const [first = {}] = configs;
  const isPublic = Object.entries(publicNetwork).every(([key, value]) => first[key] === value);
  const config = filterEntries(first, (value, key) => {
    if (managedKeys.test(key) || (isPublic && key in publicNetwork)) return false;
    if (keysAllServersShare.has(key)) return true;
    const isOfItsHost = key === "advertise-address" || (key === "tls-san" && configs.length === 1);
    return (
      isServerKey(key) && !isOfItsHost && configs.every((it) => isDeepStrictEqual(it[key], value))
    );
  });
  return { reach: isPublic ? "public" : "private", config };
}

/**
 * What makes k3span's config.yaml for this node mean the same as what it runs with.
 * @param joinUrls those that k3span would have it join by itself
 */
export function ownSettingsOf(
  { role, host, installation, kubeNode }: Member,
  shared: Shared,
  joinUrls: readonly string[],
): NonNullable<FoundSettings["nodes"]>[string] {
  const [privateAddress] = addressesOf(kubeNode, "InternalIP");
  const [external] = addressesOf(kubeNode, "ExternalIP");
  const given = installation.config;
  const isPublic = shared.reach === "public";
  const without = (
    key: string,
    isAdded: (item: string) => boolean,
  ): K3sConfig[string] | undefined => {
    const kept = [given[key] ?? []].flat().filter((item) => !isAdded(String(item)));
    return kept.length > 0 && !isDeepStrictEqual(given[key], shared.config[key]) ? kept : undefined;
  };

  const config = withoutUndefined({
    ...filterEntries(
      given,
      (value, key) =>
        !managedKeys.test(key) &&
        !keysAllServersShare.has(key) &&
        !isDeepStrictEqual(value, shared.config[key]) &&
        (role !== "worker" || !isServerKey(key)),
    ),
    "node-label": without("node-label", (label) => label.startsWith(`${ownerLabel}=`)),
    "node-taint": without(
      "node-taint",
      (taint) => marksOf(kubeNode).taints?.includes(taint) === true,
    ),
    "tls-san": role === "worker" ? undefined : without("tls-san", (name) => name === host),
    // Such as a balancer's.
    server:
      role === "worker" && !joinUrls.includes(String(given.server)) ? given.server : undefined,
    // k3span would add these, and so move the pods' traffic.
    ...(isPublic && { "node-external-ip": external ? undefined : null }),
    ...(!isPublic && given["node-ip"] && !given["flannel-iface"] && { "flannel-iface": null }),
  }) as K3sConfig;
  const publicAddress = external ?? (isPublic ? privateAddress : undefined);
  return withoutUndefined({
    host,
    privateAddress,
    publicAddress,
    config,
    proxy: proxyOf(installation),
  });
}

/** The labels and taints that an earlier stack gave it. The roster would take away any that the spec lacks. */
export function marksOf({ metadata }: KubeNode): Pick<NodeSpec, "labels" | "taints"> {
  const { labels = {}, taints = [] } = decodeEntry(metadata.annotations?.[appliedKey] ?? "") ?? {};
  return {
    ...(Object.keys(labels).length > 0 && { labels }),
    ...(taints.length > 0 && { taints: [...taints] }),
  };
}

/** k3s keeps its variables either way. This lets the installer use the proxy too. */
function proxyOf({ environment }: Installation): Proxy | undefined {
  const read = (name: string): string | undefined =>
    environment[name] ?? environment[name.toLowerCase()];
  const url = read("HTTPS_PROXY");
  if ((read("HTTP_PROXY") ?? url) !== url) return undefined;
  return proxy.safeParse({ url, noProxy: read("NO_PROXY")?.match(/[^,\s]+/g) ?? [] }).data;
}
