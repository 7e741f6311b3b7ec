// Changes that a running cluster cannot take.
import type { UpdateOptions } from "../state/operation";
import { machineProblems } from "./machines";
import { type Problem, problemsError } from "../errors";
import { configText, disables } from "../k3s/config";
import { encryptsSecrets, requestedEncryption } from "./encryption";
import { foundingDefaults, keysAllServersShare } from "../k3s/keys";
import { mapValues, shortDigest, withoutUndefined } from "../objects";
import { addressProblems } from "./node-addresses";
import type { ClusterMemory } from "../state/cluster-state";
import { type PlannedNode, plannedNodes, serverConfig, sshEndpoint } from "../spec/plan";
import type { Spec } from "../spec/schema";
import { loginServerOf } from "../tailnet/settings";

export function foundingSettings(spec: Spec): Record<string, string> {
  const config = serverConfig(spec);
  return mapValues(foundingDefaults, (fallback, key) => configText(config, key) ?? fallback);
}

/** Digests, since a datastore's URL is among them. */
export function sharedSettings(spec: Spec): Record<string, string> {
  const config = serverConfig(spec);
  const settings = {
    ...Object.fromEntries(
      [...keysAllServersShare].map((key) => [`k3s.config.${key}`, configText(config, key)]),
    ),
    "k3s.config.disable": disables(config, "servicelb") || undefined,
    reach: spec.reach === "private" || undefined,
  };
  return mapValues(withoutUndefined(settings), (value) => shortDigest(String(value)));
}

export function checkTransition(
  spec: Spec,
  memory: ClusterMemory | undefined,
  update: UpdateOptions = {},
): void {
  const unusable = addressProblems(spec, memory);
  if (unusable.length > 0) throw problemsError("refused", "These nodes cannot join", unusable);
  if (!memory) return;
  const problems = [
    ...settingProblems(spec, memory),
    ...encryptionProblems(spec, memory),
    ...sharedSettingProblems(spec, memory),
    ...joinProblems(spec, memory),
    ...tailnetProblems(spec, memory),
    ...nodeProblems(spec, memory, update),
    ...removalProblems(
      Object.keys(memory.nodes).filter((name) => !Object.hasOwn(spec.nodes ?? {}, name)),
      memory,
    ),
    ...machineProblems(spec, memory, update),
  ];
  if (problems.length > 0) {
    throw problemsError("refused", "The running cluster cannot take this change", problems);
  }
}

/** Why these nodes cannot leave. */
export function removalProblems(leaving: readonly string[], memory: ClusterMemory): Problem[] {
  return leaving.flatMap((name) => {
    const { protect, role } = memory.nodes[name] ?? {};
    const message = protect
      ? 'is protected. First apply it without "protect", in its stack file, or run "k3span unprotect"'
      : role === "ha" &&
        memory.joined?.hasLogin === false &&
        `would stay in etcd, as k3span has no login on ${memory.joined.host}. First give it one (--master-ssh-user, or join.ssh)`;
    return message ? [{ path: `nodes.${name}`, message }] : [];
  });
}

function joinProblems({ join }: Spec, { joined }: ClusterMemory): Problem[] {
  if (join?.host !== joined?.host) {
    const was = joined ? `joined the server at ${joined.host}` : "has a master of its own";
    return [{ path: "join", message: `this cluster ${was}; another server needs another stack` }];
  }
  if (!joined?.hasLogin || join?.ssh) return [];
  return [{ path: "join.ssh", message: "can be changed but not dropped, since removals need it" }];
}

/** The nodes' addresses come from the tailnet. */
function tailnetProblems({ reach, tailnet }: Spec, memory: ClusterMemory): Problem[] {
  const fixed = (path: string, value: string): Problem[] => [
    { path, message: `was fixed at ${value} when the cluster was made; put that back` },
  ];
  if (memory.tailnet && reach !== "tailnet") return fixed("reach", '"tailnet"');
  if (!memory.tailnet && reach === "tailnet")
    return [{ path: "reach", message: "can be tailnet only for a new cluster; put it back" }];
  const was = memory.tailnet?.loginServer;
  return tailnet?.loginServer && loginServerOf(tailnet.loginServer) !== was
    ? fixed("tailnet.loginServer", was ?? "Tailscale's own")
    : [];
}

function changedSettings(spec: Spec, memory: ClusterMemory): string[] {
  const now = sharedSettings(spec);
  return Object.keys({ ...memory.shared, ...now }).filter(
    (path) => now[path] !== memory.shared[path],
  );
}

/** k3s never saves a key that is made after the founding, so no backup and no new server would have it. */
function encryptionProblems(spec: Spec, memory: ClusterMemory): Problem[] {
  if (spec.join) return [];
  const encrypts = encryptsSecrets(memory);
  const provider = "k3s.config.secrets-encryption-provider";
  const problems: Problem[] = [];
  if ((requestedEncryption(spec) ?? encrypts) !== encrypts) {
    problems.push({
      path: "k3s.config.secrets-encryption",
      message: `was fixed at "${encrypts}" when the cluster was made; leave it out`,
    });
  }
  if (changedSettings(spec, memory).includes(provider))
    problems.push({ path: provider, message: "was fixed when the cluster was made; put it back" });
  return problems;
}

/** Nodes keep the interfaces, routes and annotations of the pod network that they first had. */
const podNetworkSettings = [
  "reach",
  "k3s.config.flannel-backend",
  "k3s.config.flannel-external-ip",
];

function sharedSettingProblems(spec: Spec, memory: ClusterMemory): Problem[] {
  const nodes = Object.values(memory.nodes);
  const servers = nodes.filter(({ role }) => role !== "worker");
  const hasOwnRule = (key: string): boolean =>
    key in foundingDefaults || (key.startsWith("secrets-encryption") && !spec.join);

  return changedSettings(spec, memory).flatMap((path) => {
    if (hasOwnRule(path.replace("k3s.config.", ""))) return [];
    // A restarted server would disagree with those that wait for their turn.
    if (servers.length > 1) {
      const message = "must match among servers, so it can change only while there is one";
      return { path, message: `${message}; put it back` };
    }
    if (nodes.length > 1 && podNetworkSettings.includes(path) && !spec.join) {
      const message =
        "would split the pods' network, so it can change only while there is one node";
      return { path, message: `${message}; put it back` };
    }
    return [];
  });
}

function settingProblems(spec: Spec, memory: ClusterMemory): Problem[] {
  const problems = Object.entries(foundingSettings(spec))
    .filter(([key, value]) => value !== (memory.founding[key] ?? value))
    .map(([key]) => ({
      path: `k3s.config.${key}`,
      message: `was fixed at "${memory.founding[key]}" when the cluster was made; put that back`,
    }));
  if ((spec.k3s?.token ?? memory.token) !== memory.token) {
    problems.push({
      path: "k3s.token",
      message: "is not the token that the cluster's servers hold; put that back, or leave it out",
    });
  }
  return problems;
}

function nodeProblems(spec: Spec, memory: ClusterMemory, { probe }: UpdateOptions): Problem[] {
  const before = Object.entries(memory.nodes);
  if (!spec.join && !before.some(([name, { role }]) => role !== "worker" && spec.nodes?.[name])) {
    return [
      {
        path: "nodes",
        message:
          "none of the running servers would be left, and the cluster's data would go with them. Keep one, or destroy the cluster",
      },
    ];
  }
  const holders = new Map(before.map(([name, { host, port }]) => [sshEndpoint(host, port), name]));
  const inTwoSteps = (name: string): string =>
    `Remove ${name} in one update, and add the node in the next`;

  function fault({ name, role, cloud, host, ssh }: PlannedNode): string | undefined {
    const was = memory.nodes[name];
    if (role === "master" && !was)
      return "the cluster has been founded; further servers take the role ha";
    if (was && was.role !== role)
      return `cannot turn from ${was.role} into ${role}. ${inTwoSteps(name)}`;
    if (was && (was.cloud === "edge") !== (cloud === "edge")) {
      return `cannot move from ${was.cloud} to ${cloud}. ${inTwoSteps(name)}`;
    }
    if (host === undefined) return undefined;
    const holder = holders.get(sshEndpoint(host, ssh.port)) ?? name;
    if (holder !== name && memory.nodes[name]?.host !== host && !(ssh.jump && spec.nodes?.[holder]))
      return `${host} still runs node ${holder}. ${inTwoSteps(holder)}`;
    // With a probe, the update knows to clean the old host.
    if (!probe && was && was.host !== host && (ssh.hostKey ?? was.hostKey) !== was.hostKey) {
      return `cannot move to another machine, which would leave k3s on ${was.host}. ${inTwoSteps(name)}`;
    }
    return undefined;
  }

  return plannedNodes(spec).flatMap((node) => {
    const message = fault(node);
    return message ? [{ path: `nodes.${node.name}`, message }] : [];
  });
}
