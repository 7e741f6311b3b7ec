// Changes that a running cluster cannot take.
import { machineProblems } from "../clouds/machines";
import { type Problem, problemsError } from "../errors";
import { configText } from "../k3s/config";
import { foundingDefaults } from "../k3s/keys";
import { mapValues } from "../records";
import type { ClusterMemory } from "./memory";
import { type PlannedNode, plannedNodes, serverConfig, sshEndpoint } from "./plan";
import type { Spec } from "./schema";

export function foundingSettings(spec: Spec): Record<string, string> {
  const config = serverConfig(spec);
  return mapValues(foundingDefaults, (fallback, key) => configText(config, key) ?? fallback);
}

export function checkTransition(spec: Spec, memory: ClusterMemory | undefined): void {
  if (!memory) return;
  const problems = [
    ...settingProblems(spec, memory),
    ...joinProblems(spec, memory),
    ...nodeProblems(spec, memory),
    ...removalProblems(
      Object.keys(memory.nodes).filter((name) => !Object.hasOwn(spec.nodes ?? {}, name)),
      memory,
    ),
    ...machineProblems(spec, memory),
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
      ? 'is protected. First apply it without "protect", in its stack file or by "add-node --update"'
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

function nodeProblems(spec: Spec, memory: ClusterMemory): Problem[] {
  const before = Object.entries(memory.nodes);
  const master = before.find(([, { role }]) => role === "master")?.[0];
  const holders = new Map(before.map(([name, { host, port }]) => [sshEndpoint(host, port), name]));
  const inTwoSteps = (name: string): string =>
    `Remove ${name} in one update, and add the node in the next`;

  function fault({ name, role, cloud, host, ssh }: PlannedNode): string | undefined {
    const was = memory.nodes[name];
    if ((role === "master") !== (name === master)) {
      return `${master} founded the cluster; it keeps its name and role until the cluster is destroyed`;
    }
    if (was && was.role !== role)
      return `cannot turn from ${was.role} into ${role}. ${inTwoSteps(name)}`;
    if (was && (was.cloud === "edge") !== (cloud === "edge")) {
      return `cannot move from ${was.cloud} to ${cloud}. ${inTwoSteps(name)}`;
    }
    if (host === undefined) return undefined;
    const holder = holders.get(sshEndpoint(host, ssh.port)) ?? name;
    if (holder !== name) return `${host} still runs node ${holder}. ${inTwoSteps(holder)}`;
    if (was && was.host !== host && (ssh.hostKey ?? was.hostKey) !== was.hostKey) {
      return `cannot move to another machine, which would leave k3s on ${was.host}. ${inTwoSteps(name)}`;
    }
    return undefined;
  }

  return plannedNodes(spec).flatMap((node) => {
    const message = fault(node);
    return message ? [{ path: `nodes.${node.name}`, message }] : [];
  });
}
