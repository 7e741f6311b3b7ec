// `drain`, `uncordon` and `patch`.
import { K3spanError } from "../../../core/errors";
import { refuseDuringRestore } from "../../../core/state/journal";
import type { HostTask } from "../../../core/state/request";
import type { Context } from "../../context";
import type { ForceOptions } from "../../engine/force";
import { NodeLog } from "../../engine/node-log";
import { withWorkspace } from "../../engine/workspace";
import { asNodeName } from "../../names";
import type { NodeOutcome } from "../../plan";
import { type ClusterOptions, type DryRunOptions, runningCluster } from "../cluster/clusters";
import { checkNodes } from "./maintenance";

export interface UncordonOptions extends ClusterOptions, DryRunOptions {
  readonly names: readonly string[];
}

export interface DrainOptions extends UncordonOptions, ForceOptions {}

export interface PatchOptions extends ClusterOptions, DryRunOptions, ForceOptions {
  /** @default all; with `rebootOnly`, those that need a reboot */
  readonly names?: readonly string[] | undefined;
  /** Reboot, and update no package. @default false */
  readonly rebootOnly?: boolean | undefined;
}

export interface HostTaskResult extends NodeOutcome {
  readonly clusterName: string;
  readonly dryRun: boolean;
}

export function drain(context: Context, options: DrainOptions): Promise<HostTaskResult> {
  return runTask(context, options, { action: "begin-maintenance", force: options.force });
}

export function uncordon(context: Context, options: UncordonOptions): Promise<HostTaskResult> {
  return runTask(context, options, { action: "end-maintenance" });
}

export function patch(context: Context, options: PatchOptions): Promise<HostTaskResult> {
  const { rebootOnly, force } = options;
  return runTask(context, options, { action: "patch", rebootOnly, force });
}

async function runTask(
  context: Context,
  { cluster, names = [], dryRun = false }: PatchOptions,
  task: Omit<HostTask, "nodes">,
): Promise<HostTaskResult> {
  const nodes = names.map(asNodeName);
  if (nodes.length === 0 && task.action !== "patch")
    throw new K3spanError("invalid-input", "Name a node.");
  const nodeLog = new NodeLog();
  await withWorkspace(context, (workspace) =>
    workspace.whenFree(cluster, async () => {
      const { state, record } = await runningCluster(workspace, cluster);
      const { joined, nodes: members } = record.memory;
      checkNodes({ nodes: Object.keys(members) }, nodes);
      refuseDuringRestore(state.unfinishedWork?.operations);
      if (joined?.hasLogin === false) {
        throw new K3spanError(
          "refused",
          `k3span has no login on the server at ${joined.host}, and so can drain no node. Give it one (--master-ssh-user, or join.ssh).`,
        );
      }
      await workspace.updateOutputs(
        cluster,
        { kind: "hosts", task: { ...task, nodes } },
        { dryRun, nodeLog },
      );
    }),
  );
  return { clusterName: cluster, ...nodeLog.outcome, dryRun };
}
