import type { ClusterFacts } from "../../../core/manifests/facts";
import type { WorkloadSet } from "../../../core/manifests/workload-set";
import { checkSchemas } from "../../../core/kube/check-schemas";
import { withApi } from "../../../core/kube/api";
import { factsOf } from "../../../core/state/ownership";
import type { Context } from "../../context";
import { withWorkspace } from "../../engine/workspace";
import { kubeconfigOf, runningCluster } from "../cluster/clusters";
import { findCluster } from "../cluster/find-cluster";
import type { RenderOptions } from "./render";
import { reachApi } from "../cluster/api-access";

export function renderFor(
  context: Context,
  options: Pick<RenderOptions, "cluster" | "validate">,
  render: (facts: ClusterFacts) => WorkloadSet,
): Promise<WorkloadSet> {
  return withWorkspace(context, async (workspace) => {
    const cluster = await findCluster(workspace, options);
    const { record, outputs } = await runningCluster(workspace, cluster);
    const set = render(factsOf(cluster, record));
    if (!options.validate) return set;
    await reachApi(workspace, record);
    await withApi(kubeconfigOf(outputs), (api) => checkSchemas(api, set));
    return set;
  });
}
