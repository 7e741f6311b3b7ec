// A checked spec with its defaults applied: what the components build.
import { cloudNamed } from "../clouds";
import type { CloudNode } from "../clouds/cloud";
import { configText, layerConfigs } from "../k3s/config";
import { sortedEntries, withoutUndefined } from "../objects";
import type { Login } from "../ssh/connect";
import type { Secrets } from "../ssh/credentials";
import type {
  CloudNodeSpec,
  EdgeNodeSpec,
  FoundSsh,
  K3sConfig,
  NodeSpec,
  Reach,
  Spec,
  SshSpec,
} from "./schema";

/** Limits in seconds. */
export type Timeouts = Readonly<Record<"install" | "start" | "ready" | "drain", number>>;

export const defaults = {
  version: "stable",
  reach: "public" as Reach,
  maxUnavailable: 1,
  ssh: { user: "root", port: 22 },
  timeouts: { install: 600, start: 300, ready: 300, drain: 300 } as Timeouts,
};

type FromOpenSsh = Pick<FoundSsh, "agentSocket" | "knownHosts">;

export type PlannedSsh = Omit<SshSpec, "jump"> &
  FromOpenSsh & { jump?: (NonNullable<SshSpec["jump"]> & FromOpenSsh) | null | undefined };

interface Planned {
  readonly name: string;
  readonly ssh: PlannedSsh & { readonly user: string; readonly port: number };
}

export type PlannedEdgeNode = EdgeNodeSpec & Planned;
export type PlannedCloudNode = CloudNodeSpec & Planned & CloudNode<Record<string, unknown>>;
export type PlannedNode = PlannedEdgeNode | PlannedCloudNode;

export function isCloudNode(node: PlannedNode): node is PlannedCloudNode {
  return node.host === undefined;
}

/** The master, then the other servers, then the workers: the order in which they start. */
export function plannedNodes(spec: Spec): PlannedNode[] {
  const rank = { master: 0, ha: 1, worker: 2 };
  return sortedEntries(spec.nodes ?? {})
    .map(([name, node]) => planNode(name, node, spec))
    .sort((a, b) => rank[a.role] - rank[b.role]);
}

function planNode(name: string, node: NodeSpec, spec: Spec): PlannedNode {
  const ssh = sshFor(node, spec);
  if (node.host !== undefined) return { ...node, name, ssh };
  const { shape } = cloudNamed(node.cloud).schema;
  const given: Record<string, unknown> = {
    ...spec.clouds?.[node.cloud],
    ...withoutUndefined(node),
  };
  const settings = Object.fromEntries(sortedEntries(given).filter(([key]) => key in shape));
  return {
    ...node,
    name,
    // The shared port describes machines that the user set up.
    ssh: { ...ssh, port: node.ssh?.port ?? defaults.ssh.port },
    settings,
    tags: { ...spec.tags, ...node.tags, Name: name, Role: node.role },
  };
}

function sshFor(node: NodeSpec, spec: Spec): PlannedNode["ssh"] {
  const { foundSsh: found = {} } = node;
  const layers: PlannedSsh[] = [found, spec.ssh ?? {}, node.ssh ?? {}];
  const ssh = layers.map(withoutUndefined).reduce((below, layer) => {
    // A passphrase or an agent's socket belongs to the key beside it.
    const { key, passphrase, agentKey, agentSocket, ...rest } = below;
    const jump =
      layer.jump && layer.jump.host === found.jump?.host
        ? { jump: { ...found.jump, ...layer.jump } }
        : {};
    return { ...(layer.key || layer.agentKey ? rest : below), ...layer, ...jump };
  });
  return { ...ssh, user: ssh.user ?? defaults.ssh.user, port: ssh.port ?? defaults.ssh.port };
}

/** In the words of a Command's `connection`. */
export function loginOf({
  user,
  password,
  key,
  passphrase,
  agentSocket,
}: PlannedSsh): Secrets & Pick<Login, "user"> {
  return {
    user,
    password,
    privateKey: key,
    privateKeyPassword: passphrase,
    agentSocketPath: agentSocket,
  };
}

/** The config that decides for the whole cluster: the shared one, and the master's over it. */
export function serverConfig(spec: Spec): K3sConfig {
  const master = Object.values(spec.nodes ?? {}).find(({ role }) => role === "master");
  return layerConfigs(spec.k3s?.config ?? {}, master?.config ?? {});
}

/** Whether a workload is to do the work of k3s's cloud controller. */
export function usesOwnCloudController(spec: Spec): boolean {
  return configText(serverConfig(spec), "disable-cloud-controller") === "true";
}

/** Whether nodes talk to each other by their public addresses. */
export function hasPublicReach({ reach = defaults.reach }: Spec): boolean {
  return reach === "public";
}

export function wantsEtcd(spec: Spec): boolean {
  return Object.values(spec.nodes ?? {}).some(
    ({ role, ha }) => role === "ha" || (role === "master" && ha === true),
  );
}

export function sshEndpoint(host: string, port: number = defaults.ssh.port): string {
  return `${host} port ${port}`;
}
