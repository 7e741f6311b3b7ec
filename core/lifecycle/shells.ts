// Logins to the nodes of a running cluster, from its spec and what the last update pinned.
import { layerConfigs } from "../k3s/config";
import { clusterData } from "../host/node-data";
import type { ScriptData } from "../host/script";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { defaults, isCloudNode, loginOf, type PlannedNode, plannedNodes } from "../spec/plan";
import type { Spec, SshSpec } from "../spec/schema";
import type { Login, SessionOptions } from "../ssh/connect";
import { JumpHosts } from "../host/jump";
import { ThrottledShell } from "../host/throttle";
import { mayMove, serverNames, waysTo } from "../tailnet/ways";
import { filterEntries } from "../objects";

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
    return new ThrottledShell(this.session, name, await this.login(node), {
      ...this.data(name, ssh, node),
      ...data,
    });
  }

  /** In a tailnet, it finds a worker wherever that is. */
  async login(node: PlannedNode): Promise<Login> {
    const { spec, memory } = this;
    const direct = await this.directLogin(node);
    if (!memory.tailnet || !mayMove(node)) return direct;
    const servers = serverNames(memory).flatMap((name) =>
      plannedNodes({ ...spec, nodes: filterEntries(spec.nodes ?? {}, (_, it) => it === name) }),
    );
    const logins = await Promise.all(servers.map((server) => this.directLogin(server)));
    const [first, ...otherWays] = waysTo(direct, memory.nodes[node.name] as NodeMemory, logins);
    return { ...direct, ...first, otherWays };
  }

  /** At its `host`. */
  async directLogin(node: PlannedNode): Promise<Login> {
    const { ssh } = node;
    const was = this.memory.nodes[node.name] as NodeMemory;
    return {
      // A cloud's machine keeps the login that it was made with.
      ...loginOf({ ...(was.ssh ?? ssh), password: ssh.password }),
      host: node.host ?? was.host,
      port: isCloudNode(node) ? was.port : ssh.port,
      hostKey: ssh.hostKey ?? was.hostKey ?? "",
      proxy: await this.jumpHosts.loginFor(node),
    };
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
