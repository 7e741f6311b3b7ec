// The settings that a server which k3span did not build asks of the nodes that join it.
import { firstLogin } from "../host/first-login";
import { JumpHosts } from "../host/jump";
import { type KubeNode, listObjects } from "../host/query";
import { RemoteShell } from "../host/runner";
import { kubeconfigPath } from "../k3s/config";
import { configOfFlags } from "../k3s/flags";
import { keysAgentsFetch, keysAllServersShare, secretKeys } from "../k3s/keys";
import { isBefore, isRelease } from "../k3s/versions";
import { filterEntries, withoutUndefined } from "../objects";
import { defaults, serverConfig } from "../spec/plan";
import type { ClusterMemory } from "../state/cluster-state";
import type { FoundSettings } from "../state/found-settings";
import { combinedSpec } from "../state/ownership";
import type { DesiredSpec } from "../state/record";

/** Read before the first node joins. Later, another reading could restart those that run. */
export async function withForeignSettings(
  wanted: DesiredSpec,
  memory: ClusterMemory | undefined,
): Promise<DesiredSpec> {
  const spec = combinedSpec(wanted);
  const { host = "", ssh } = spec.join ?? {};
  const isFirst = Object.keys(memory?.nodes ?? {}).length === 0;
  if (!ssh || !isFirst || Object.keys(spec.nodes ?? {}).length === 0) return wanted;

  const login = { ...defaults.ssh, hostKey: memory?.joined?.hostKey, ...ssh };
  const asNode = { name: host, role: "master", cloud: "edge", host, ssh: login } as const;
  const server = new RemoteShell({}, host, await firstLogin(asNode, new JumpHosts(memory)), {
    node: host,
    sudo_password: ssh.sudoPassword ?? ssh.password,
    kubeconfig: kubeconfigPath(serverConfig(spec)),
  });
  const [servers] = await listObjects<[KubeNode[]]>(server, [
    "nodes -l node-role.kubernetes.io/control-plane",
  ]);
  return withoutUndefined({ ...wanted, found: settingsOfServers(servers) });
}

/** Undefined if no server has a Node. */
export function settingsOfServers(servers: readonly KubeNode[]): FoundSettings | undefined {
  const releaseOf = ({ status }: KubeNode): string => status.nodeInfo?.kubeletVersion ?? "";
  // During an upgrade, a node must be no newer than any server.
  const [oldest] = servers.toSorted((a, b) => (isBefore(releaseOf(a), releaseOf(b)) ? -1 : 1));
  if (!oldest) return undefined;

  const [, ...flags] = JSON.parse(
    oldest.metadata.annotations?.["k3s.io/node-args"] ?? "[]",
  ) as string[];
  const shared = filterEntries(
    configOfFlags(flags),
    // The annotation masks secrets.
    (_, key) =>
      (keysAllServersShare.has(key) || keysAgentsFetch.has(key) || key === "disable") &&
      !secretKeys.has(key),
  );
  const config = { "flannel-backend": "vxlan", "flannel-external-ip": false, ...shared };
  return {
    reach: config["flannel-external-ip"] ? "public" : "private",
    k3s: withoutUndefined({
      version: isRelease(releaseOf(oldest)) ? releaseOf(oldest) : undefined,
      config,
    }),
  };
}
