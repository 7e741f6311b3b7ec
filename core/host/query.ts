// Reading Kubernetes through a host's own kubectl, which works wherever SSH does.
import type { RemoteShell } from "./runner";
import { scriptResults } from "./script";

/** The fields of a Kubernetes Node that k3span reads. */
export interface KubeNode {
  readonly metadata: {
    readonly name: string;
    readonly labels?: Record<string, string>;
    readonly annotations?: Record<string, string>;
  };
  readonly spec: {
    readonly unschedulable?: boolean;
    readonly taints?: readonly { key: string; value?: string; effect: string }[];
    readonly podCIDR?: string;
  };
  readonly status: {
    readonly conditions?: readonly Condition[];
    readonly addresses?: readonly { readonly type: string; readonly address: string }[];
    readonly nodeInfo?: { readonly kubeletVersion?: string };
    readonly daemonEndpoints?: { readonly kubeletEndpoint?: { readonly Port?: number } };
  };
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly message?: string;
}

export function isReady({ status }: KubeNode): boolean {
  return status.conditions?.find(({ type }) => type === "Ready")?.status === "True";
}

/**
 * The items of each query, in one login.
 * @param queries arguments to `kubectl get`, which are split at spaces
 * @param kubeconfig its path on the host. @default the one in the shell's data
 */
export async function listObjects<Lists extends unknown[][]>(
  shell: RemoteShell,
  queries: readonly string[],
  kubeconfig = shell.data.kubeconfig,
): Promise<Lists> {
  const data = { queries: queries.join("\n"), kubeconfig };
  const answers = scriptResults(await shell.run("query", "look", { data }), "answer");
  return answers.map(
    (answer) =>
      (JSON.parse(Buffer.from(answer, "base64").toString()) as { items: unknown[] }).items,
  ) as Lists;
}
