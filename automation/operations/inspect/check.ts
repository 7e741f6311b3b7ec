import { apiServer } from "../../../core/lifecycle/servers";
import { K3spanError } from "../../../core/errors";
import { checkCluster } from "../../../core/network/cluster-check";
import type { Check } from "../../../core/network/findings";
import type { Context } from "../../context";
import { withWorkspace } from "../../engine/workspace";
import { type ClusterOptions, runningCluster } from "../cluster/clusters";
import { shellsOf } from "../nodes/holdings";

export interface CheckResult {
  readonly clusterName: string;
  /** Whether no check failed. */
  readonly healthy: boolean;
  readonly checks: Check[];
}

export async function check(context: Context, { cluster }: ClusterOptions): Promise<CheckResult> {
  const { record } = await withWorkspace(context, (it) => runningCluster(it, cluster));
  const shells = shellsOf(context, record);
  const { spec } = shells;
  const server = await apiServer(shells);
  if (!server) {
    throw new K3spanError(
      "refused",
      `k3span has no login on the server at ${spec.join?.host}, and so cannot list the nodes. Give it one (--master-ssh-user, or join.ssh).`,
    );
  }
  const checks = await checkCluster({ spec, server, shellOf: shells.of.bind(shells) });
  context.signal?.throwIfAborted();
  return { clusterName: cluster, healthy: checks.every(({ state }) => state !== "failed"), checks };
}
