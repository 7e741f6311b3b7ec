// Requests from a node's pod network. They need no image: the host's own kubectl sends them from a
// network namespace that flannel's CNI plugin has set up as it would for a pod.
import { isIPv6 } from "node:net";
import { scriptResult } from "../host/script";
import { apiUrl } from "../k3s/kubeconfig";
import { isReady, type KubeNode } from "../host/query";
import type { RemoteShell } from "../host/runner";

/** A node that can be reached at an address of the pods' network. */
export interface Peer {
  readonly name: string;
  /** That of flannel's interface, where the kubelet answers. */
  readonly address: string;
  readonly kubeletPort: number;
  /** The UDP port and the host's address that pods' traffic travels to. In a tailnet there is no port. */
  readonly tunnelPort: number | undefined;
  readonly tunnelAddress: string;
}

export interface Outcome {
  readonly answered: boolean;
  /** Whether the other end is there, and has nothing on that port. */
  readonly refused: boolean;
  /** kubectl's last line. */
  readonly detail: string;
}

/** The node could not make a pod's network, so nothing is known. */
export class NoSandbox extends Error {}

export const tailnetAdvice =
  "Let the tailnet's policy admit the nodes and the pods' range to each other, and see that their routes are approved";

const flannelAnnotation = "flannel.alpha.coreos.com";

/** Undefined for a node that is not Ready, or whose backend has no address of its own in the pods' range. */
export function peerOf(node: KubeNode, isInTailnet = false): Peer | undefined {
  const { name, annotations = {} } = node.metadata;
  const address = node.spec.podCIDR?.split("/")[0];
  if (!address || !isReady(node)) return undefined;
  const ports: Record<string, number | undefined> = {
    vxlan: 8472,
    wireguard: isIPv6(address) ? 51821 : 51820,
  };
  const tunnelPort = ports[annotations[`${flannelAnnotation}/backend-type`] ?? ""];
  if (!tunnelPort && !isInTailnet) return undefined;
  return {
    name,
    address,
    kubeletPort: node.status.daemonEndpoints?.kubeletEndpoint?.Port ?? 10250,
    tunnelPort,
    tunnelAddress:
      annotations[`${flannelAnnotation}/public-ip${isIPv6(address) ? "v6" : ""}`] ?? name,
  };
}

/** Without TLS, whose greeting alone can fill a packet. The kubelet answers that it wants TLS. */
export function smallPacketUrl({ address, kubeletPort }: Peer): string {
  return `${apiUrl(address, kubeletPort).replace("https:", "http:")}/healthz`;
}

/** The path is longer than a jumbo frame, so the request fills a packet of any size. */
export function fullPacketUrl({ address, kubeletPort }: Peer): string {
  return `${apiUrl(address, kubeletPort)}/${"x".repeat(10_000)}`;
}

export function apiServiceUrl(host: string): string {
  return `${apiUrl(host, 443)}/version`;
}

/**
 * Sends all requests side by side, and gives their outcomes by URL.
 * @param dns the address to look names up at
 */
export async function probe(
  shell: RemoteShell,
  urls: readonly string[],
  dns?: string,
): Promise<(url: string) => Outcome> {
  const probes = urls.map((url, index) => `${index} ${url}`).join("\n");
  const stdout = await shell.run("network", "look", { data: { probes, dns }, timeLimit: 120 });
  const obstacle = scriptResult(stdout, "no_sandbox");
  if (obstacle) throw new NoSandbox(`a pod's network could not be made there: ${obstacle}`);
  return (url) => outcomeOf(scriptResult(stdout, `probe-${urls.indexOf(url)}`) ?? "no outcome");
}

export function outcomeOf(detail: string): Outcome {
  return {
    answered: /^answered$|^Error from server|must be logged in/.test(detail),
    refused: /connection refused|was refused/.test(detail),
    detail,
  };
}

export interface FlannelState {
  /** Undefined where a network plugin of the user's own takes its place. */
  readonly flannel: "starting" | "running" | undefined;
  /** Whether the node has passed the check that follows a join. */
  readonly checked: boolean;
}

export async function flannelState(shell: RemoteShell): Promise<FlannelState> {
  const stdout = await shell.run("network", "look", { data: { probes: "" }, timeLimit: 60 });
  return {
    flannel: scriptResult(stdout, "flannel") as FlannelState["flannel"],
    checked: scriptResult(stdout, "checked") !== undefined,
  };
}

/** The Service `kubernetes`, or CoreDNS's. */
export interface KubeService {
  readonly spec: { readonly clusterIP: string };
}

export const apiServiceQuery = "services -n default --field-selector metadata.name=kubernetes";
