// Logins to the nodes of a running cluster, from its spec and what the last update pinned.
import { layerConfigs } from "../k3s/config";
import { clusterData } from "../host/node-data";
import type { ScriptData } from "../host/script";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { defaults, isCloudNode, loginOf, type PlannedNode } from "../spec/plan";
import type { Spec, SshSpec } from "../spec/schema";
import type { SessionOptions } from "../ssh/connect";
import { JumpHosts } from "../host/jump";
import { ThrottledShell } from "../host/throttle";

export class NodeShells {
  constructor(
    readonly spec: Spec,
    readonly memory: ClusterMemory,
    private readonly jumpHosts = new JumpHosts(memory),
    private readonly session: SessionOptions = {},
  ) {}

  /** @param data beyond that of cluster.sh */
  async of(node: PlannedNode, data: ScriptData = {}): Promise<ThrottledShell> {
    const { name, ssh } = node;
    const was = this.memory.nodes[name] as NodeMemory;
    const login = {
      // A cloud's machine keeps the login that it was made with.
      ...loginOf({ ...(was.ssh ?? ssh), password: ssh.password }),
      host: node.host ?? was.host,
      port: isCloudNode(node) ? was.port : ssh.port,
      hostKey: ssh.hostKey ?? was.hostKey ?? "",
      proxy: await this.jumpHosts.loginFor(node),
    };
    return new ThrottledShell(this.session, name, login, {
      ...this.data(name, ssh, node),
      ...data,
    });
  }

  /** The server that k3span did not build, if it has a login there. */
  ofForeignServer(): ThrottledShell | undefined {
    const { host = "", ssh } = this.spec.join ?? {};
    const hostKey = ssh?.hostKey ?? this.memory.joined?.hostKey;
    if (!ssh || !hostKey) return undefined;
    const login = { ...loginOf(ssh), host, port: ssh.port, hostKey };
    return new ThrottledShell(this.session, host, login, this.data(host, ssh));
  }

  private data(name: string, ssh: SshSpec, node?: PlannedNode): ScriptData {
    return clusterData({
      name,
      clusterId: this.memory.clusterId,
      timeouts: { ...defaults.timeouts, ...this.spec.timeouts },
      userConfig: layerConfigs(this.spec.k3s?.config ?? {}, node?.config ?? {}),
      sudoPassword: ssh.sudoPassword ?? ssh.password,
    });
  }
}
