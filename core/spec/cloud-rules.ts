// Rules for clusters with machines on clouds.
import type { Problem } from "../errors";
import {
  hasPublicReach,
  isCloudNode,
  type PlannedCloudNode,
  type PlannedNode,
  plannedNodes,
  usesOwnCloudController,
} from "./plan";
import type { Spec } from "./schema";
import { publicKeyOf } from "../ssh/keys";
import type { Cloud, CloudUse } from "../clouds/cloud";
import {
  exposesKubelet,
  firewallFor,
  isOpen,
  metricsServerCanRun,
  reachesApiBySsh,
} from "./firewall";
import { cloudNamed } from "../clouds/index";

type Settings = PlannedCloudNode["settings"];

function cloudsInUse(spec: Spec): [Cloud, CloudUse<Settings>][] {
  const all = plannedNodes(spec).filter(isCloudNode);
  return [...new Set(all.map(({ cloud }) => cloud))].map((name) => {
    const nodes = all.filter(({ cloud }) => cloud === name);
    const loadBalancer =
      spec.apiLoadBalancer === true && nodes.some(({ role }) => role !== "worker");
    return [cloudNamed(name), { nodes, loadBalancer, narrowAdminCidrs: !isOpen(spec.adminCidrs) }];
  });
}

export function cloudProblems(spec: Spec): Problem[] {
  const nodes = plannedNodes(spec);
  return [
    ...cloudsInUse(spec).flatMap(([cloud, use]) => cloud.problems(use)),
    ...networkProblems(spec, nodes),
    ...controllerProblems(spec, nodes),
    ...balancerProblems(spec, nodes),
    ...nodes.filter(isCloudNode).flatMap(keyProblems),
  ];
}

export function siteOf(node: PlannedCloudNode): string {
  return `${node.cloud}-${cloudNamed(node.cloud).site(node.settings)}`;
}

/** Nodes of one network reach each other by their private addresses. */
export function networkOf(node: PlannedNode): string {
  if (node.privateNetwork) return node.privateNetwork;
  return isCloudNode(node)
    ? `${node.cloud} ${cloudNamed(node.cloud).network(node.settings)}`
    : "edge";
}

function networkProblems(spec: Spec, [master, ...others]: readonly PlannedNode[]): Problem[] {
  if (!master || master.role === "worker") return [];
  return others
    .filter(
      (node) =>
        (node.role === "ha" || spec.reach === "private") && networkOf(node) !== networkOf(master),
    )
    .map((node) => ({
      path: `nodes.${node.name}`,
      message:
        `is on the network "${networkOf(node)}", and ${master.name} on "${networkOf(master)}". ` +
        (node.role === "ha"
          ? "k3s does not support etcd across networks"
          : "With reach: private, all nodes share one") +
        ". If the two do reach each other privately, give them the same privateNetwork",
    }));
}

function controllerProblems(spec: Spec, [master, ...others]: readonly PlannedNode[]): Problem[] {
  const stranger = master && others.find((node) => networkOf(node) !== networkOf(master));
  if (!stranger || !usesOwnCloudController(spec)) return [];
  return [
    {
      path: "k3s.config.disable-cloud-controller",
      message:
        `needs all nodes on one network, and ${stranger.name} is not on that of ${master.name}. ` +
        "Without k3s's controller, pods cannot cross networks; and a cloud's own deletes the Nodes that it does not know",
    },
  ];
}

function balancerProblems(spec: Spec, nodes: readonly PlannedNode[]): Problem[] {
  if (!spec.apiLoadBalancer) return [];
  const path = "apiLoadBalancer";
  if (spec.apiEndpoint) return [{ path, message: "give this or apiEndpoint, not both" }];
  const servers = nodes.filter(({ role }) => role !== "worker");
  if (servers.every(isCloudNode) && new Set(servers.map(siteOf)).size <= 1) return [];
  return [
    {
      path,
      message:
        "needs all servers in one network of one cloud; name a balancer of your own in apiEndpoint",
    },
  ];
}

function keyProblems({ name, cloud, settings, ssh }: PlannedCloudNode): Problem[] {
  if (!ssh.key) return [];
  const [type] = publicKeyOf(ssh.key, ssh.passphrase)?.split(" ") ?? [];
  const { keyTypes } = cloudNamed(cloud);
  if (type && (settings.keyName || (keyTypes?.includes(type) ?? true))) return [];
  const message = type
    ? `the key is of the type ${type}, and ${cloud} takes only ${keyTypes?.join(" and ")}`
    : "the key cannot be read to give the cloud its public half; check ssh.passphrase";
  return [{ path: `nodes.${name}.ssh`, message }];
}

export function credentialProblems(
  nodes: readonly PlannedNode[],
  env: NodeJS.ProcessEnv,
): Problem[] {
  return nodes.filter(isCloudNode).flatMap(({ cloud, settings }) => {
    const message = cloudNamed(cloud).missingCredentials(settings, env);
    return message ? [{ path: cloud, message }] : [];
  });
}

export function cloudWarnings(spec: Spec): string[] {
  const inUse = cloudsInUse(spec);
  const ofClouds = inUse.flatMap(([cloud, use]) => cloud.warnings(use));
  if (inUse.every(([cloud]) => cloud.lacksFirewall)) return ofClouds;
  const crossesNetworks = hasPublicReach(spec);
  const warnings = [
    isOpen(spec.adminCidrs) &&
      `${reachesApiBySsh(spec) ? "SSH is" : "SSH and the Kubernetes API are"} open to the world. Set adminCidrs to the ranges that you work from.`,
    crossesNetworks &&
      isOpen(spec.nodeCidrs) &&
      "The Kubernetes API and WireGuard are open to the world, whatever adminCidrs says, because nodes reach them by public address. Set nodeCidrs to the ranges of those addresses, or set reach: private.",
    crossesNetworks &&
      !exposesKubelet(spec) &&
      `Kubelets admit their private network only, and metrics-server scrapes them by public address${metricsServerCanRun(spec) === false ? ", so it is switched off" : ""}. ` +
        "For `kubectl top` and autoscaling, narrow nodeCidrs or set firewall.exposeKubelet.",
    opensInternalPort(spec) &&
      "A firewall rule opens etcd, the kubelet or VXLAN to the world. Give it sources.",
  ];
  return [...warnings.filter((it) => it !== false), ...ofClouds];
}

function opensInternalPort(spec: Spec): boolean {
  const internal = { tcp: [2379, 2380, 10250], udp: [8472] };
  return plannedNodes(spec)
    .filter(isCloudNode)
    .flatMap((node) => firewallFor(node, spec).rules)
    .filter(({ direction, peers }) => direction === "in" && isOpen(peers))
    .some(
      ({ protocol, ports }) =>
        protocol === "all" ||
        internal[protocol].some((port) => ports && ports.from <= port && port <= ports.to),
    );
}
