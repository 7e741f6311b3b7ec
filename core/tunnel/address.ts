// Where a cluster's tunnel listens. Pulumi stores the address, so it is the same on every machine.
import { apiUrl } from "../k3s/kubeconfig";
import { digest } from "../objects";

export const tunnelHost = "127.0.0.1";

/** Below both Kubernetes' node ports and the ports that systems give to outgoing connections. */
export function tunnelPort(clusterId: string): number {
  return 20_000 + (parseInt(digest(clusterId).slice(0, 8), 16) % 10_000);
}

/** k3s's certificate always names this host. */
export function tunnelUrl(port: number): string {
  return apiUrl(tunnelHost, port);
}

export function isTunnelUrl(url: string): boolean {
  return /^https:\/\/127\.0\.0\.1:2\d{4}$/.test(url);
}
