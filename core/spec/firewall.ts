// The one table of ports that every cloud's firewall is made from.
import { apiPort, configText, disables, needsWireGuard } from "../k3s/config";
import { digest } from "../objects";
import { portRange } from "./network-values";
import { defaults, hasPublicReach, serverConfig } from "./plan";
import type { NodeSpec, Spec } from "./schema";
import { type Firewall, type FirewallRule, privateNetwork } from "../clouds/firewall-rule";
import { cloudNamed } from "../clouds/index";

const world = ["0.0.0.0/0"];

type Row = readonly [
  protocol: FirewallRule["protocol"],
  ports: string | number | undefined,
  peers: readonly string[],
];

export function isOpen(ranges: readonly string[] | undefined): boolean {
  return (ranges ?? world).some((range) => range.endsWith("/0"));
}

/** Nodes reach each other by public address, even neighbours, where `reach` is public. */
function nodeRanges(spec: Spec): readonly string[] {
  return spec.nodeCidrs ?? (hasPublicReach(spec) ? world : []);
}

/** In a tailnet no node needs the API's public address, so it is open only to named ranges. */
export function closesApi({ reach, adminCidrs, nodes = {} }: Spec): boolean {
  const isFirewalledServer = ({ role, cloud }: NodeSpec): boolean =>
    role !== "worker" && cloud !== "edge" && !cloudNamed(cloud).lacksFirewall;
  return reach === "tailnet" && isOpen(adminCidrs) && Object.values(nodes).some(isFirewalledServer);
}

export function reachesApiBySsh(spec: Spec): boolean {
  return spec.apiAccess === "ssh" || closesApi(spec);
}

export function apiSources(spec: Spec): string[] {
  const admins = reachesApiBySsh(spec) ? [] : (spec.adminCidrs ?? world);
  return [...new Set([...admins, ...nodeRanges(spec)])];
}

export function exposesKubelet(spec: Spec): boolean {
  return spec.firewall?.exposeKubelet ?? !isOpen(nodeRanges(spec));
}

/**
 * Whether k3s's metrics-server can run; undefined where the firewalls have no say in it.
 * It asks kubelets at their public addresses. Where a cloud translates those, a closed port keeps it
 * even from its own node's. It then never serves, and no Namespace can be deleted.
 */
export function metricsServerCanRun(spec: Spec): boolean | undefined {
  const isTranslated = ({ cloud }: NodeSpec): boolean =>
    cloud !== "edge" && cloudNamed(cloud).translatesAddresses === true;
  if (!hasPublicReach(spec) || disables(serverConfig(spec), "metrics-server")) return undefined;
  return Object.values(spec.nodes ?? {}).some(isTranslated) ? exposesKubelet(spec) : undefined;
}

/** It depends on no other node, so adding one edits no firewall. */
export function firewallFor(node: NodeSpec, spec: Spec): Firewall {
  const config = serverConfig(spec);
  const isServer = node.role !== "worker";
  const api = apiPort(config);
  const sshPort = node.ssh?.port ?? defaults.ssh.port;
  const nodes = [privateNetwork, ...nodeRanges(spec)];
  const wireguard = needsWireGuard(spec.reach ?? defaults.reach, config) ? nodes : [];
  // Tailscale works without an open port, but then through a relay wherever the peer is behind NAT.
  const tailscale = spec.reach === "tailnet" ? world : [];
  const web = disables(config, "traefik") ? [] : world;
  // Nodes find each other's images on 5001, and fetch them from the API's port, of workers too.
  const sharesImages = configText(config, "embedded-registry") === "true";
  const own = [spec.firewall, node.firewall];

  const ingress: Row[] = [
    ["tcp", sshPort, spec.adminCidrs ?? world],
    ["tcp", api, isServer ? [privateNetwork, ...apiSources(spec)] : []],
    ["tcp", "2379-2380", isServer ? [privateNetwork] : []], // etcd
    ["udp", "51820-51821", wireguard],
    ["udp", 41641, tailscale],
    ["udp", 8472, [privateNetwork]], // VXLAN
    ["tcp", 10250, exposesKubelet(spec) ? nodes : [privateNetwork]], // the kubelet
    ["tcp", 5001, sharesImages ? nodes : []],
    ["tcp", api, sharesImages ? nodes : []],
    ["tcp", 80, web],
    ["tcp", 443, web],
    ...own
      .flatMap((it) => it?.ingress ?? [])
      .map((it): Row => [it.protocol ?? "tcp", it.ports, it.sources ?? world]),
  ];

  // The user's egress rules close the rest, but for what k3s cannot do without.
  const allowed = own.flatMap((it) => it?.egress ?? []);
  const egress: Row[] = [
    ["all", undefined, [privateNetwork]],
    ["tcp", api, nodeRanges(spec)],
    ["udp", "51820-51821", wireguard],
    ["tcp", 10250, exposesKubelet(spec) ? nodeRanges(spec) : []],
    ["tcp", 5001, sharesImages ? nodeRanges(spec) : []],
    ["udp", 41641, tailscale],
    ["udp", 3478, tailscale], // STUN
    ["tcp", loginServerPort(spec), tailscale],
    ["tcp", 443, world], // k3s and images
    ["tcp", 53, world],
    ["udp", 53, world],
    ["udp", 123, world], // time
    ...allowed.map((it): Row => [it.protocol ?? "tcp", it.ports, it.destinations ?? world]),
  ];

  const suffix = node.firewall ? `-${digest(JSON.stringify(node.firewall)).slice(0, 8)}` : "";
  const port = sshPort === defaults.ssh.port ? "" : `-${sshPort}`;
  return {
    name: `${isServer ? "servers" : "workers"}${port}${suffix}`,
    rules: [
      ...merged("in", ingress),
      ...merged("out", allowed.length > 0 ? egress : [["all", undefined, world]]),
    ],
  };
}

function loginServerPort({ tailnet }: Spec): number {
  const { port, protocol } = new URL(tailnet?.loginServer ?? "https://login.tailscale.com");
  return Number(port) || (protocol === "http:" ? 80 : 443);
}

/** One rule for each protocol and range of ports, since clouds refuse a rule that repeats. */
function merged(direction: FirewallRule["direction"], rows: readonly Row[]): FirewallRule[] {
  const rules = new Map<string, FirewallRule>();
  for (const [protocol, given, peers] of rows.filter(([, , peers]) => peers.length > 0)) {
    const ports = given === undefined ? undefined : portRange(String(given));
    const name = [direction, protocol, ...new Set(ports ? [ports.from, ports.to] : [])].join("-");
    const all = [...new Set([...(rules.get(name)?.peers ?? []), ...peers])];
    rules.set(name, { name, direction, protocol, ...(ports ? { ports } : {}), peers: all });
  }
  return [...rules.values()];
}
