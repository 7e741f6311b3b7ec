// Tries a running cluster's network from every node's pods. It makes no Kubernetes object.
import pLimit from "p-limit";
import { networkOf } from "../spec/cloud-rules";
import { K3spanError } from "../errors";
import { apiPort, configText, dataDir, disables, layerConfigs } from "../k3s/config";
import { foundingDefaults } from "../k3s/keys";
import { isReady, type KubeNode, listObjects } from "../host/query";
import { type PlannedNode, plannedNodes, serverConfig } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { RemoteShell } from "../host/runner";
import {
  type ApiService,
  apiServiceChecks,
  type Check,
  checkFromNodes,
  linkHolds,
  notChecked,
  podChecks,
  type TriedLink,
} from "./findings";
import { chooseLinks } from "./links";
import {
  apiServiceQuery,
  apiServiceUrl,
  flannelState,
  fullPacketUrl,
  type KubeService,
  NoSandbox,
  type Peer,
  peerOf,
  probe,
  smallPacketUrl,
} from "./probes";

export interface CheckedCluster {
  readonly spec: Spec;
  /** A server whose API answers. */
  readonly server: RemoteShell;
  readonly shellOf: (node: PlannedNode, data: { data_dir: string }) => Promise<RemoteShell>;
}

/** What every node asks. */
interface Targets {
  readonly apiAddress: string;
  readonly dnsAddress: string | undefined;
  /** The API's name in the cluster's DNS. */
  readonly apiName: string;
}

interface NodeReport {
  readonly links: TriedLink[];
  readonly api: boolean;
  /** Undefined when the lookup cannot be told from the request after it. */
  readonly dns: boolean | undefined;
}

export async function checkCluster({ spec, server, shellOf }: CheckedCluster): Promise<Check[]> {
  const [kubeNodes, [api], [dns], apiServices] = await listObjects<
    [KubeNode[], KubeService[], KubeService[], ApiService[]]
  >(server, [
    "nodes",
    apiServiceQuery,
    "services -n kube-system -l k8s-app=kube-dns",
    "apiservices",
  ]);
  const config = serverConfig(spec);
  const domain = configText(config, "cluster-domain") ?? foundingDefaults["cluster-domain"];
  const targets: Targets = {
    apiAddress: api?.spec.clusterIP ?? "",
    dnsAddress: dns?.spec.clusterIP ?? configText(config, "cluster-dns")?.split(",")[0],
    apiName: `kubernetes.default.svc.${domain}`,
  };

  const byName = new Map(kubeNodes.map((node) => [node.metadata.name, node]));
  const skipped: Check[] = [];
  const nodes = plannedNodes(spec).filter(({ name }) => {
    const live = byName.get(name);
    if (live && isReady(live)) return true;
    skipped.push(notChecked("node", name, 'it is not Ready; see "k3span status"'));
    return false;
  });
  const peers = new Map<string, Peer & { network: string }>();
  for (const node of nodes) {
    const peer = peerOf(byName.get(node.name) as KubeNode, spec.reach === "tailnet");
    if (spec.reach !== "private" && node.config?.["node-external-ip"] === null)
      skipped.push(notChecked("pods", node.name, "it was given no external address"));
    else if (peer) peers.set(node.name, { ...peer, network: networkOf(node) });
  }
  const links = chooseLinks([...peers.values()]);

  const reports = new Map<string, NodeReport>();
  const limit = pLimit(32);
  const ask = async (node: PlannedNode): Promise<void> => {
    const { name } = node;
    const own = links.filter(({ from }) => from === name).flatMap(({ to }) => peers.get(to) ?? []);
    const data_dir = dataDir(layerConfigs(spec.k3s?.config ?? {}, node.config ?? {}));
    try {
      const shell = await shellOf(node, { data_dir });
      if (!(await flannelState(shell)).flannel)
        throw new NoSandbox("it does not run k3s's own network plugin");
      const attempt = (): Promise<NodeReport> => askFrom(shell, networkOf(node), own, targets);
      const first = await attempt();
      // One lost packet, or a tunnel's first handshake, is no problem.
      const isWell = first.api && first.dns !== false && first.links.every(linkHolds);
      reports.set(name, isWell ? first : await attempt());
    } catch (error) {
      if (!(error instanceof NoSandbox || error instanceof K3spanError)) throw error;
      skipped.push(notChecked("node", name, error.message.replace(`node ${name}: `, "")));
    }
  };
  await Promise.all(nodes.map((node) => limit(ask, node)));

  const answers = (key: "api" | "dns"): Map<string, boolean> =>
    new Map(
      nodes.flatMap(({ name }) => {
        const answered = reports.get(name)?.[key];
        return answered === undefined ? [] : [[name, answered] as const];
      }),
    );
  const tried = nodes.flatMap(({ name }) => reports.get(name)?.links ?? []);
  const apiAdvice = `Let them reach the servers' advertised addresses on TCP port ${apiPort(config)}`;
  const dnsAdvice = 'See "kubectl get pods -n kube-system -l k8s-app=kube-dns -o wide"';
  return [
    ...(tried.length > 0
      ? podChecks(tried)
      : [notChecked("pods", "all networks", "no two live nodes run flannel's VXLAN or WireGuard")]),
    checkFromNodes("api", targets.apiAddress, answers("api"), apiAdvice),
    targets.dnsAddress
      ? checkFromNodes("dns", targets.dnsAddress, answers("dns"), dnsAdvice)
      : missingDns(disables(config, "coredns")),
    ...apiServiceChecks(apiServices),
    ...skipped.sort((a, b) => a.subject.localeCompare(b.subject)),
  ];
}

function missingDns(isDisabled: boolean): Check {
  const check = notChecked("dns", "kube-dns", "CoreDNS is disabled, and no other has its label");
  return isDisabled ? check : { ...check, state: "failed", message: "there is no such Service" };
}

async function askFrom(
  shell: RemoteShell,
  network: string,
  peers: readonly (Peer & { network: string })[],
  { apiAddress, apiName, dnsAddress }: Targets,
): Promise<NodeReport> {
  const [byAddress, byName] = [apiServiceUrl(apiAddress), apiServiceUrl(apiName)];
  const urls = [
    ...peers.flatMap((peer) => [smallPacketUrl(peer), fullPacketUrl(peer)]),
    byAddress,
    ...(dnsAddress ? [byName] : []),
  ];
  const outcome = await probe(shell, urls, dnsAddress);
  const api = outcome(byAddress).answered;
  const lookup = outcome(byName);
  return {
    links: peers.map((peer) => ({
      from: shell.node,
      to: peer.name,
      between: [...new Set([network, peer.network])].sort().join(" and "),
      peer,
      small: outcome(smallPacketUrl(peer)),
      full: outcome(fullPacketUrl(peer)),
    })),
    api,
    dns: dnsAddress && (api || lookup.detail.includes("lookup")) ? lookup.answered : undefined,
  };
}
