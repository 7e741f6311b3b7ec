// Hands a cluster back, running, and forgets it.
import pLimit from "p-limit";
import { K3spanError } from "../../../core/errors";
import { installData } from "../../../core/host/node-data";
import { type KubeNode, listObjects } from "../../../core/host/query";
import { ownerLabel } from "../../../core/k3s/config";
import { hostSettingsOf } from "../../../core/lifecycle/host-settings";
import { appliedKey, drainedKey, maintenanceKey } from "../../../core/lifecycle/roster-entry";
import { runCalls } from "../../../core/lifecycle/roster-server";
import { apiServer } from "../../../core/lifecycle/servers";
import { NodeShells } from "../../../core/lifecycle/shells";
import { filterEntries } from "../../../core/objects";
import { allSettledOrThrow } from "../../../core/promises";
import { type PlannedNode, plannedNodes } from "../../../core/spec/plan";
import { manifestStackName } from "../../../core/state/names";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import { NodeLog } from "../../engine/node-log";
import { followPlan } from "../../engine/own-steps";
import { StackState } from "../../engine/state";
import { withWorkspace } from "../../engine/workspace";
import { openWork } from "../../status/unfinished";
import { type ClusterOptions, type DryRunOptions, runningCluster } from "../cluster/clusters";
import type { HostTaskResult } from "../maintenance/host-tasks";
import { shellsOf } from "../nodes/holdings";
import { setsOf } from "../workloads/manifest-sets";

export interface ReleaseOptions extends ClusterOptions, DryRunOptions {}

export function release(context: Context, options: ReleaseOptions): Promise<HostTaskResult> {
  const { cluster, dryRun = false } = options;
  return withWorkspace(context, (workspace) =>
    workspace.whenFree(cluster, async () => {
      const { state, record } = await runningCluster(workspace, cluster);
      refuseHarm(cluster, state, record);
      const shells = shellsOf(context, record);
      const nodeLog = new NodeLog();
      const runs = plannedNodes(shells.spec).map((node) => ({
        node,
        run: followPlan(context, nodeLog, {
          node: node.name,
          action: "release",
          steps: ["unclaim"],
          changes: [],
        }),
      }));
      if (dryRun) return { clusterName: cluster, ...nodeLog.outcome, dryRun };

      await workspace.refuseIfLocked(cluster);
      await unmarkNodes(shells);
      const unclaim = async (node: PlannedNode): Promise<void> => {
        const host = await shells.of(
          node,
          installData(hostSettingsOf(node, shells.spec, record.memory)),
        );
        // Its claim stays, and does no harm.
        const reason = node.role === "worker" && (await host.silence());
        if (reason) nodeLog.onSkipped({ node: node.name, reason });
        else await host.run("adopt", "unclaim");
      };
      const limit = pLimit(context.parallel ?? 32);
      await allSettledOrThrow(
        runs.map(({ node, run }) => limit(() => run.run(["unclaim"], () => unclaim(node)))),
      );

      const sets = setsOf(cluster, await workspace.stackNames()).map((it) =>
        manifestStackName(cluster, it),
      );
      for (const stack of [...sets, cluster]) await workspace.remove(stack, { force: true });
      return { clusterName: cluster, ...nodeLog.outcome, dryRun };
    }),
  );
}

function refuseHarm(cluster: string, state: StackState, { memory }: ClusterRecord): void {
  const onClouds = Object.keys(filterEntries(memory.nodes, ({ cloud }) => cloud !== "edge"));
  const [unfinished] = openWork(state).unfinished.filter(({ kind }) => kind !== "adopt");
  const failed = state.unfinishedNodes;
  const reason =
    onClouds.length > 0
      ? `a cloud made the machines of ${onClouds.join(", ")}, and without the stack nothing would know their keys or delete them.`
      : failed.length > 0
        ? `the add or removal of ${failed.join(", ")} has not finished. Repeat it, or run "k3span remove-node".`
        : unfinished?.message;
  if (reason) throw new K3spanError("refused", `Cluster ${cluster} was not released: ${reason}`);
}

async function unmarkNodes(shells: NodeShells): Promise<void> {
  const server = await apiServer(shells);
  if (!server) return;
  const selected = ["nodes", "-l", String(server.data.selector)];
  const marks = [appliedKey, drainedKey, maintenanceKey].map((key) => `${key}-`);
  const [marked] = await listObjects<[KubeNode[]]>(server, [selected.join(" ")]);
  if (marked.length === 0) return;
  await runCalls(server, [
    { node: server.node, args: ["annotate", ...selected, ...marks] },
    { node: server.node, args: ["label", ...selected, `${ownerLabel}-`] },
  ]);
}
