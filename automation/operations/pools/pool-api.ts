import { type KubeApi, withApi } from "../../../core/kube/api";
import { reachesApiBySsh } from "../../../core/spec/firewall";
import { combinedSpec } from "../../../core/state/ownership";
import type { Context } from "../../context";
import { openTunnel } from "../cluster/api-access";
import { kubeconfigOf } from "../cluster/clusters";
import type { StackPools } from "./stack-pools";

/** Seconds for each answer. It is below the Lease's duration. */
const answerLimit = 20;

/** Lends `work` the API of the pools' cluster, through a tunnel where that is the way. */
export async function withApiOf<T>(
  context: Context,
  { record, outputs }: StackPools,
  work: (api: KubeApi) => Promise<T>,
): Promise<T> {
  const kubeconfig = kubeconfigOf(outputs);
  const tunnel = reachesApiBySsh(combinedSpec(record))
    ? await openTunnel(context, record)
    : undefined;
  return withApi(kubeconfig, work, answerLimit).finally(() => tunnel?.close());
}
