import { flannelBackend, layerConfigs } from "../k3s/config";
import type { PreflightSettings } from "../host/preflight";
import type { ClusterMemory } from "../state/cluster-state";
import { defaults, type PlannedNode, serverConfig } from "../spec/plan";
import type { Spec } from "../spec/schema";

/** The settings of a running node's host, for scripts that run outside its Commands. */
export function hostSettingsOf(
  node: PlannedNode,
  spec: Spec,
  memory: ClusterMemory,
  release: string = memory.version.release,
): PreflightSettings {
  const servers = serverConfig(spec);
  return {
    name: node.name,
    role: node.role,
    clusterId: memory.clusterId,
    release,
    timeouts: { ...defaults.timeouts, ...spec.timeouts },
    proxy: node.proxy ?? spec.proxy,
    userConfig: layerConfigs(spec.k3s?.config ?? {}, node.config ?? {}),
    serverConfig: servers,
    backend: flannelBackend(spec.reach ?? defaults.reach, servers),
    etcd: memory.etcd,
    onCloud: false,
    offline: spec.k3s?.source !== undefined,
  };
}
