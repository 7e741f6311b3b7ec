// The running servers, for steps that go through Kubernetes.
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../errors";
import { kubeconfigPath, layerConfigs, ownerLabel } from "../k3s/config";
import type { ScriptData } from "../k3s/host-script";
import type { ClusterMemory, NodeMemory } from "../spec/memory";
import { defaults, isCloudNode, type PlannedNode, plannedNodes } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { JumpHosts } from "../ssh/jump";
import { RemoteShell } from "../ssh/remote-shell";

interface ChoiceOptions {
  /** A server not to use. */
  readonly except?: string;
  /** For how many seconds to keep asking while none answers. @default 3 */
  readonly patience?: number;
}

interface Answers<Shell> {
  readonly live?: Shell;
  /** Those that were asked before it. */
  readonly down: { name: string; reason: string }[];
}

/** Asks servers in turn until one's API works. */
export async function firstLive<Server extends { name: string }, Shell extends RemoteShell>(
  servers: readonly Server[],
  shellOf: (server: Server) => Shell | Promise<Shell>,
): Promise<Answers<Shell>> {
  const down = [];
  for (const server of servers) {
    try {
      const live = await shellOf(server);
      await live.run("cluster", "look", { timeLimit: 30 });
      return { live, down };
    } catch (error) {
      if (!(error instanceof K3spanError)) throw error;
      down.push({ name: server.name, reason: error.message });
    }
  }
  return { down };
}

export class Servers {
  /** Those that stay from the last update, the one that last answered first. */
  readonly known: readonly PlannedNode[];

  constructor(
    private readonly spec: Spec,
    private readonly memory: ClusterMemory,
    private readonly jumpHosts: JumpHosts,
  ) {
    this.known = plannedNodes(spec)
      .filter(({ role, name }) => role !== "worker" && memory.nodes[name])
      .sort((a, b) => Number(b.name === memory.lead) - Number(a.name === memory.lead));
  }

  /** Runs an action of cluster.sh on the first server that answers. */
  async run(
    action: string,
    data: ScriptData,
    { except, patience = 3 }: ChoiceOptions = {},
  ): Promise<void> {
    const deadline = Date.now() + patience * 1000;
    let { live, down } = await this.firstLive(except);
    for (let isLast = false; !live && !isLast;) {
      await sleep(3000);
      isLast = Date.now() >= deadline;
      ({ live, down } = await this.firstLive(except));
    }
    if (!live) {
      const reasons = down.map(({ reason }) => `\n  - ${reason}`).join("");
      throw new K3spanError(
        "unreachable",
        `No other server answers, so k3span cannot tell whether the cluster lives, and stops. ` +
          `Bring one back, or use "k3span restore".${reasons}`,
      );
    }
    await live.run("cluster", action, { data, timeLimit: 0 });
  }

  firstLive(except?: string): Promise<Answers<RemoteShell>> {
    const servers = this.known.filter(({ name }) => name !== except);
    return firstLive(servers, (server) => this.shellOf(server));
  }

  private async shellOf(server: PlannedNode): Promise<RemoteShell> {
    const { name, ssh } = server;
    const was = this.memory.nodes[name] as NodeMemory;
    const { user, key, passphrase } = was.ssh ?? ssh;
    const login = {
      host: server.host ?? was.host,
      port: isCloudNode(server) ? was.port : ssh.port,
      user,
      password: ssh.password,
      privateKey: key,
      privateKeyPassword: passphrase,
      hostKey: ssh.hostKey ?? was.hostKey ?? "",
      proxy: await this.jumpHosts.loginFor(server),
    };
    const { ready, drain } = { ...defaults.timeouts, ...this.spec.timeouts };
    const data = {
      node: name,
      sudo_password: ssh.sudoPassword ?? ssh.password,
      kubeconfig: kubeconfigPath(layerConfigs(this.spec.k3s?.config ?? {}, server.config ?? {})),
      selector: `${ownerLabel}=${this.memory.clusterId}`,
      ready_limit: ready,
      drain_limit: drain,
    };
    return new RemoteShell({}, name, login, data);
  }
}
