import { withServer } from "../../../core/k3s/kubeconfig";
import { K3spanError } from "../../../core/errors";
import { withApi } from "../../../core/kube/api";
import { parse } from "../../../core/spec/parse";
import { tunnelPort, tunnelUrl } from "../../../core/tunnel/address";
import { wholeNumber } from "../../../core/values/schemas";
import type { Context } from "../../context";
import { withWorkspace } from "../../engine/workspace";
import { openTunnel } from "../cluster/api-access";
import { type ClusterOptions, kubeconfigOf, runningCluster } from "../cluster/clusters";

export interface OpenTunnel {
  /** The API's URL on loopback. */
  readonly server: string;
  /** The admin's, for that URL. A secret. */
  readonly kubeconfig: string;
  /** The call's own. */
  readonly signal: AbortSignal | undefined;
}

export interface TunnelOptions<T> extends ClusterOptions {
  /** @default one that follows from the cluster's id */
  readonly port?: number | string | undefined;
  /** The tunnel is open until this settles. */
  readonly use: (tunnel: OpenTunnel) => Promise<T>;
}

export async function tunnel<T>(context: Context, options: TunnelOptions<T>): Promise<T> {
  const { record, outputs, clusterId } = await withWorkspace(context, (workspace) =>
    runningCluster(workspace, options.cluster),
  );
  const port = parse(wholeNumber(1, 65_535), options.port ?? tunnelPort(clusterId), "The port");
  const server = tunnelUrl(port);
  const kubeconfig = withServer(kubeconfigOf(outputs), server);
  const opened = await openTunnel(context, record, port);
  try {
    if (opened.portError) await refuseStranger(kubeconfig, opened.portError);
    return await options.use({ server, kubeconfig, signal: context.signal });
  } finally {
    opened.close();
  }
}

/** Another tunnel to this cluster may have the port. */
async function refuseStranger(kubeconfig: string, portError: string): Promise<void> {
  await withApi(kubeconfig, (api) => api.resourcesIn("v1"), 10).catch(() => {
    throw new K3spanError(
      "refused",
      `The port cannot be used, and does not lead to this cluster (${portError}). Free it, or choose another.`,
    );
  });
}
