// The check of a host before k3s is installed on it or upgraded.
import type { K3sConfig } from "../spec/schema";
import type { RemoteShell } from "./runner";
import * as k3s from "../k3s/config";
import type { ScriptData } from "./script";
import type { HostSettings } from "./node-data";
import { isBefore } from "../k3s/versions";

export interface PreflightSettings extends HostSettings {
  /** flannel's backend, or `none`. */
  readonly backend: string;
  /** Whether the node is, or is to be, a member of etcd. */
  readonly etcd: boolean;
  /** An address of the server to join, for which the host must have a route. */
  readonly serverAddress?: string | undefined;
  readonly onCloud: boolean;
  /** On a server: the API's virtual address, and whether no other server can have it yet. */
  readonly vip?: { readonly address: string; readonly isNew: boolean } | undefined;
}

/** By flannel's backend: the kernel module that it needs, and its UDP port. */
export const overlays: Readonly<Record<string, { module: string; port: number } | undefined>> = {
  vxlan: { module: "vxlan", port: 8472 },
  "wireguard-native": { module: "wireguard", port: 51820 },
};

/** What preflight.sh and fixes.sh need beyond the data of host.sh. No state holds it. */
export function preflightData(node: PreflightSettings): ScriptData {
  const toleratesCgroupV1 =
    isBefore(node.release, "v1.35.0+k3s1") ||
    k3s.componentFlag(node.userConfig, "kubelet-arg", "fail-cgroupv1") === "false";
  const overlay = overlays[node.backend];
  const ports = [
    ...tcpPorts(node).map((port) => `tcp:${port}`),
    ...(overlay ? [`udp:${overlay.port}`] : []),
  ];
  return {
    server_address: node.serverAddress,
    on_cloud: node.onCloud,
    overlay: overlay?.module,
    in_tailnet: node.backend === "extension",
    ...(node.vip && { vip: node.vip.address, vip_is_new: node.vip.isNew }),
    needs_cgroup_v2: !toleratesCgroupV1,
    ports: ports.join(" "),
    ranges: k3s
      .clusterRanges(node.serverConfig)
      .map(({ key, range }) => `${key}=${range}`)
      .join(" "),
  };
}

function kubeletPort(config: K3sConfig): number {
  return Number(k3s.componentFlag(config, "kubelet-arg", "port") ?? 10250);
}

function tcpPorts({ role, userConfig: config, etcd }: PreflightSettings): number[] {
  const flag = (key: string, name: string, fallback: number): number =>
    Number(k3s.componentFlag(config, key, name) ?? fallback);
  // With an address of their own, these can share a port with a balancer on another.
  const unlessBound = (port: number): number[] => (config["bind-address"] ? [] : [port]);
  const everyNode = [
    ...unlessBound(kubeletPort(config)),
    flag("kubelet-arg", "healthz-port", 10248),
  ];
  if (role === "worker") return [...everyNode, Number(config["lb-server-port"] ?? 6444)];
  const api = k3s.apiPort(config);
  return [
    ...everyNode,
    ...unlessBound(api),
    // The API server itself, behind k3s's listener.
    api + 1,
    flag("kube-controller-manager-arg", "secure-port", 10257),
    flag("kube-scheduler-arg", "secure-port", 10259),
    ...(etcd ? [2379, 2380] : []),
  ];
}

export async function preflight(shell: RemoteShell): Promise<void> {
  await shell.run("preflight", "check", { timeLimit: 0 });
}
