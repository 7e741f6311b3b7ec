// A node turns Ready whether or not its pods reach anything, so a join ends with this check.
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../errors";
import { apiPort, configText, dataDir } from "../k3s/config";
import { type KubeNode, listObjects } from "../host/query";
import type { K3sConfig } from "../spec/schema";
import type { RemoteShell } from "../host/runner";
import {
  apiServiceQuery,
  apiServiceUrl,
  flannelState,
  type KubeService,
  NoSandbox,
  type Peer,
  peerOf,
  probe,
  smallPacketUrl,
  tailnetAdvice,
} from "./probes";

export interface JoinedNode {
  /** Its config.yaml, and that of the cluster's servers. */
  readonly config: K3sConfig;
  readonly serverConfig: K3sConfig;
  readonly isServer: boolean;
  readonly isInTailnet?: boolean | undefined;
  /** Whether the user took its external address away, so that no other network reaches its pods. */
  readonly isUnreachableOnPurpose: boolean;
  /** Whether other nodes join it in this update, and check the way to it themselves. */
  readonly awaitsOthers: boolean;
  /** For how many seconds flannel and kube-proxy may still be setting up. */
  readonly timeLimit: number;
}

/** What an attempt found: a failure, or a reason why something was not checked, or neither. */
interface Verdict {
  readonly failure?: string | undefined;
  readonly notChecked?: string | undefined;
}

/** Resolves to the reason why the check was left out, if it was, and rejects if it fails. */
export async function checkJoinedNode(
  shell: RemoteShell,
  node: JoinedNode,
): Promise<string | undefined> {
  const deadline = Date.now() + node.timeLimit * 1000;
  const retry = async (attempt: () => Promise<Verdict>): Promise<Verdict> => {
    for (;;) {
      const verdict = await attempt();
      if (!verdict.failure) return verdict;
      if (Date.now() >= deadline)
        throw new K3spanError("update-failed", `node ${shell.node}: ${verdict.failure}`);
      await sleep(500);
    }
  };

  try {
    const { flannel, checked } = await flannelState(shell);
    if (checked) return undefined;
    if (flannel === "starting") await retry(() => awaitFlannel(shell));
    const { notChecked } = !flannel
      ? { notChecked: "it does not run k3s's own network plugin" }
      : node.isUnreachableOnPurpose
        ? { notChecked: "it was given no external address" }
        : await retry(() => tryNetwork(shell, node));
    // The note only spares a later update the check, so nothing waits for it.
    shell.run("network", "passed").catch(() => undefined);
    return notChecked;
  } catch (error) {
    const isUnknown =
      error instanceof NoSandbox || (error instanceof K3spanError && error.code === "unreachable");
    if (isUnknown) return error.message.replace(`node ${shell.node}: `, "");
    throw error;
  }
}

async function awaitFlannel(shell: RemoteShell): Promise<Verdict> {
  if ((await flannelState(shell)).flannel === "running") return {};
  return { failure: `flannel has not started, so no pod can. See "k3span logs ${shell.node}".` };
}

async function tryNetwork(shell: RemoteShell, node: JoinedNode): Promise<Verdict> {
  let servers: KubeNode[], services: KubeService[];
  try {
    // kube-proxy's login is on every node, and may read both.
    [servers, services] = await listObjects<[KubeNode[], KubeService[]]>(
      shell,
      ["nodes -l node-role.kubernetes.io/control-plane", apiServiceQuery],
      `${dataDir(node.config)}/agent/kubeproxy.kubeconfig`,
    );
  } catch (error) {
    if (!(error instanceof K3spanError) || error.code === "unreachable") throw error;
    return { failure: error.message.replace(`node ${shell.node}: `, "") };
  }
  const others = servers.filter(({ metadata }) => metadata.name !== shell.node);
  const peers = others.flatMap((server) => peerOf(server, node.isInTailnet) ?? []).slice(0, 3);
  const hasKubeProxy = configText(node.serverConfig, "disable-kube-proxy") !== "true";
  const apiAddress = hasKubeProxy ? services[0]?.spec.clusterIP : undefined;
  const urls = [...peers.map(smallPacketUrl), ...(apiAddress ? [apiServiceUrl(apiAddress)] : [])];
  if (urls.length === 0) return { notChecked: "there is no other live node to reach" };

  const outcome = await probe(shell, urls);
  const reaches = (peer: Peer): boolean => {
    const { answered, refused } = outcome(smallPacketUrl(peer));
    return answered || refused;
  };
  if (peers.length > 0 && !peers.some(reaches)) return { failure: cutOffFromPods(peers) };
  if (apiAddress && !outcome(apiServiceUrl(apiAddress)).answered)
    return { failure: cutOffFromApi(apiAddress, node) };
  if (peers.length > 0 || (node.awaitsOthers && others.length === 0)) return {};
  return { notChecked: "it reaches the API, but has no other live node to reach" };
}

function cutOffFromPods(peers: readonly Peer[]): string {
  const names = peers.map(({ name, tunnelAddress }) => `${name} (${tunnelAddress})`).join(" or ");
  if (peers[0]?.tunnelPort === undefined)
    return `has joined, but its pods do not reach those of ${names}. ${tailnetAdvice}. Then run the same command again.`;
  return (
    `has joined, but its pods do not reach those of ${names}. Their traffic goes over UDP port ${peers[0]?.tunnelPort}: ` +
    "open that between the nodes, in the hosts' firewalls and in any between them (nodeCidrs, on a cloud), " +
    "and let the hosts admit the pods' range. Then run the same command again."
  );
}

function cutOffFromApi(
  apiAddress: string,
  { config, serverConfig, isServer, isInTailnet }: JoinedNode,
): string {
  const port = apiPort(serverConfig);
  const own =
    configText(config, "advertise-address") ??
    configText(config, "node-external-ip")?.split(",")[0];
  const cause =
    isServer && own && !isInTailnet
      ? `That leads to the servers' public addresses, such as its own, ${own}, on TCP port ${port}. ` +
        "Let the host reach that through its firewall or router, or set reach: private if all nodes share a network."
      : `That leads to the servers' advertised addresses on TCP port ${port}. Open that to this node and to the pods' range.`;
  return `has started, but its pods do not reach the API at ${apiAddress}. ${cause}`;
}
