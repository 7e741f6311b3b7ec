// Compares the settings of a backup's cluster with those of the one that it is restored into.
import ipaddr from "ipaddr.js";
import { configText } from "../k3s/config";
import { foundingDefaults } from "../k3s/keys";
import type { K3sConfig } from "../spec/schema";

/** With k3s's defaults. Objects in the datastore depend on these: addresses, names and Nodes' networks. */
const mustMatch = {
  ...foundingDefaults,
  "cluster-dns": "",
  "flannel-backend": "vxlan",
  "flannel-external-ip": "false",
  "disable-cloud-controller": "false",
};

/** Servers must agree on these too, but the data is the same with any value. */
const mayDiffer = {
  "disable-helm-controller": "false",
  "disable-network-policy": "false",
  "egress-selector-mode": "agent",
  "embedded-registry": "false",
  "flannel-ipv6-masq": "false",
  "https-listen-port": "6443",
  "secrets-encryption-provider": "aescbc",
  "supervisor-metrics": "false",
};

export interface Difference {
  readonly key: string;
  readonly inBackup: string;
  readonly inCluster: string;
  /** Whether the restored data would not work. */
  readonly isFatal: boolean;
}

export function settingDifferences(backup: K3sConfig, cluster: K3sConfig): Difference[] {
  return Object.entries({ ...mustMatch, ...mayDiffer })
    .map(([key, fallback]) => {
      const valueIn = (config: K3sConfig): string =>
        configText(config, key)?.replaceAll(" ", "") ??
        (key === "cluster-dns" ? defaultDns(config) : fallback);
      const isFatal = key in mustMatch;
      return { key, inBackup: valueIn(backup), inCluster: valueIn(cluster), isFatal };
    })
    .filter(({ inBackup, inCluster }) => inBackup !== inCluster);
}

/** The tenth address of each range of Services. */
function defaultDns(config: K3sConfig): string {
  const ranges = configText(config, "service-cidr") ?? foundingDefaults["service-cidr"];
  const tenth = (range: string): string => {
    const bytes = ipaddr.parseCIDR(range.trim())[0].toByteArray();
    return ipaddr.fromByteArray([...bytes.slice(0, -1), (bytes.at(-1) ?? 0) + 10]).toString();
  };
  return ranges.split(",").map(tenth).join(",");
}
