// A node turns Ready whether or not its pods reach anything, so a join ends with this check.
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
import { retryFor } from "../retries";
import { withSingleLogin } from "../host/single-login";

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

/** Seconds for an attempt that began just in time. */
const lastAttemptLimit = 180;

/** The network does not work, or not yet. */
class Failure extends K3spanError {
  constructor({ node }: RemoteShell, reason: string) {
    super("update-failed", `node ${node}: ${reason}`);
  }
}

/** Resolves to the reason why the check was left out, if it was, and rejects if it fails. */
export async function checkJoinedNode(
  shell: RemoteShell,
  node: JoinedNode,
): Promise<string | undefined> {
  try {
    return await withSingleLogin(shell, node.timeLimit + lastAttemptLimit, (it) => check(it, node));
  } catch (error) {
    if (!(error instanceof K3spanError) || error.code !== "unreachable") throw error;
    return error.message.replace(`node ${shell.node}: `, "");
  }
}

async function check(shell: RemoteShell, node: JoinedNode): Promise<string | undefined> {
  const deadline = Date.now() + node.timeLimit * 1000;
  const inTime = <T>(attempt: () => Promise<T>): Promise<T> => {
    const seconds = (deadline - Date.now()) / 1000;
    return retryFor({ seconds, pauseMs: 500, isPassing: (it) => it instanceof Failure }, attempt);
  };

  try {
    const { flannel, checked } = await flannelState(shell);
    if (checked) return undefined;
    if (flannel === "starting") await inTime(() => requireFlannel(shell));
    const notChecked = !flannel
      ? "it does not run k3s's own network plugin"
      : node.isUnreachableOnPurpose
        ? "it was given no external address"
        : await inTime(() => tryNetwork(shell, node));
    // The note only spares a later update the check.
    await shell.run("network", "passed").catch(() => undefined);
    return notChecked;
  } catch (error) {
    if (error instanceof NoSandbox) return error.message;
    throw error;
  }
}

async function requireFlannel(shell: RemoteShell): Promise<void> {
  if ((await flannelState(shell)).flannel === "running") return;
  throw new Failure(
    shell,
    `flannel has not started, so no pod can. See "k3span logs ${shell.node}".`,
  );
}

/** Gives the reason why something was not checked, if there is one. */
async function tryNetwork(shell: RemoteShell, node: JoinedNode): Promise<string | undefined> {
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
    throw new Failure(shell, error.message.replace(`node ${shell.node}: `, ""));
  }
  const others = servers.filter(({ metadata }) => metadata.name !== shell.node);
  const peers = others.flatMap((server) => peerOf(server, node.isInTailnet) ?? []).slice(0, 3);
  const hasKubeProxy = configText(node.serverConfig, "disable-kube-proxy") !== "true";
  const apiAddress = hasKubeProxy ? services[0]?.spec.clusterIP : undefined;
  const urls = [...peers.map(smallPacketUrl), ...(apiAddress ? [apiServiceUrl(apiAddress)] : [])];
  if (urls.length === 0) return "there is no other live node to reach";

  const outcome = await probe(shell, urls);
  const reaches = (peer: Peer): boolean => {
    const { answered, refused } = outcome(smallPacketUrl(peer));
    return answered || refused;
  };
  if (peers.length > 0 && !peers.some(reaches)) throw new Failure(shell, cutOffFromPods(peers));
  if (apiAddress && !outcome(apiServiceUrl(apiAddress)).answered)
    throw new Failure(shell, cutOffFromApi(apiAddress, node));
  if (peers.length > 0 || (node.awaitsOthers && others.length === 0)) return undefined;
  return "it reaches the API, but has no other live node to reach";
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
