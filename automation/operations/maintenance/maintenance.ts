// The update behind upgrade, repair, replace, restore and the rotations.
import { randomUUID } from "node:crypto";
import type { Operation } from "../../../core/state/operation";
import { K3spanError } from "../../../core/errors";
import { suggestion } from "../../../core/spec/parse";
import { plannedNodes } from "../../../core/spec/plan";
import { everyWayOf, presentedKey } from "../../../core/ssh/connect";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import type { DataLossOptions, NotCleaned } from "../../engine/force";
import { NodeLog } from "../../engine/node-log";
import { NodeShell } from "../../engine/node-shell";
import { changeCluster } from "../../engine/recovery";
import type { StackState } from "../../engine/state";
import { type Workspace, withWorkspace } from "../../engine/workspace";
import type { NodeOutcome } from "../../plan";
import { applyNodeChange, checkChange } from "../nodes/change-nodes";
import { refuseDuringRestore } from "../../../core/state/journal";
import {
  type ClusterOptions,
  type ClusterSummary,
  type DryRunOptions,
  existingCluster,
  summarize,
} from "../cluster/clusters";
import { withHoldings } from "../nodes/holdings";
import { startMachines } from "./power";

export interface MaintenanceOptions extends ClusterOptions, DryRunOptions {}

/** Its plan is empty when there was nothing to do. */
export interface MaintenanceResult extends ClusterSummary, NodeOutcome {
  readonly notCleaned: NotCleaned[];
  readonly dryRun: boolean;
}

type WithoutId<T> = T extends unknown ? Omit<T, "id"> : never;

export interface Task extends DataLossOptions {
  readonly operation: WithoutId<Operation>;
  readonly force?: boolean | undefined;
  /** Nodes that leave in the same update. */
  readonly remove?: readonly string[] | undefined;
  /** URNs: resources to replace, and resources to ask their clouds about first. */
  readonly replace?: string[];
  readonly refresh?: string[];
}

export interface Cluster {
  readonly state: StackState;
  readonly record: ClusterRecord;
  /** Its nodes, in the order in which a roll takes them. */
  readonly nodes: string[];
}

/** @param choose gives undefined when there is nothing to do */
export function maintain(
  context: Context,
  kind: Operation["kind"],
  { cluster, dryRun = false }: MaintenanceOptions,
  choose: (cluster: Cluster, workspace: Workspace) => Task | undefined | Promise<Task | undefined>,
): Promise<MaintenanceResult> {
  const nodeLog = new NodeLog();
  return withWorkspace(context, (workspace) =>
    changeCluster(workspace, { cluster, dryRun }, existingCluster, async (state) => {
      const current = asOwn(cluster, state);
      if (kind !== "restore") refuseDuringRestore(state.unfinishedWork?.operations);
      const task = await choose(current, workspace);
      if (!task)
        return { ...summarize(cluster, state.outputs), ...nodeLog.outcome, notCleaned: [], dryRun };

      const { operation, replace = [], refresh = [], ...rest } = task;
      const change = {
        operation: { ...operation, id: randomUUID() },
        unfinishedOperations: state.unfinishedWork?.operations,
        ...rest,
      };
      checkChange(state, change);
      const off = (operation.kind === "repair" && operation.started) || [];
      for (const node of off) nodeLog.note(node, "start-machine");
      // Before the refresh, which then finds the addresses that they have been given.
      if (!dryRun) await startMachines(workspace, cluster, state, off);
      const vanished = await lookForMachines(workspace, cluster, refresh, dryRun);
      const { outputs, notCleaned } = await applyNodeChange(
        context,
        workspace,
        cluster,
        state,
        change,
        { dryRun, nodeLog, replace: [...replace, ...vanished] },
      );
      const outcome = dryRun
        ? await withHoldings(context, current.record, nodeLog.outcome)
        : nodeLog.outcome;
      return { ...summarize(cluster, outputs), ...outcome, notCleaned, dryRun };
    }),
  );
}

/**
 * Drops from the state those that their clouds no longer have, so that the update makes them anew.
 * A dry run may not, and gives their URNs for its preview to replace.
 */
async function lookForMachines(
  workspace: Workspace,
  cluster: string,
  urns: string[],
  dryRun: boolean,
): Promise<string[]> {
  if (urns.length === 0) return [];
  if (dryRun) return (await workspace.inspect(cluster, urns)).missing;
  await workspace.refresh(cluster, urns);
  return [];
}

export async function ownCluster(workspace: Workspace, cluster: string): Promise<Cluster> {
  return asOwn(cluster, await existingCluster(workspace, cluster));
}

function asOwn(cluster: string, state: StackState): Cluster {
  const { record } = state;
  if (!record) throw new K3spanError("not-found", `Cluster ${cluster} is not up.`);
  if (record.memory.joined) {
    throw new K3spanError(
      "refused",
      `k3span did not build the server at ${record.memory.joined.host}, so it does not maintain that cluster.`,
    );
  }
  return { state, record, nodes: plannedNodes(combinedSpec(record)).map(({ name }) => name) };
}

export function checkNodes({ nodes }: Pick<Cluster, "nodes">, names: readonly string[]): void {
  const unknown = names.find((name) => !nodes.includes(name));
  if (unknown === undefined) return;
  throw new K3spanError(
    "not-found",
    `The cluster has no node ${unknown}. ${suggestion(unknown, nodes)}`.trim(),
  );
}

export interface TrustOptions {
  /** Pin the keys that wiped hosts present now, as at first contact. @default false */
  readonly trustNewKeys?: boolean | undefined;
}

/** The keys to pin for those hosts that no longer present the one that the record has. */
export async function newHostKeys(
  context: Context,
  { state, record }: Cluster,
  nodes: readonly string[],
  { trustNewKeys = false }: TrustOptions,
): Promise<Record<string, string>> {
  const hosts = await Promise.all(
    nodes.map(async (node) => {
      // An update that failed later on may have pinned a newer key than the record's.
      const { connection } = NodeShell.of(context, state, node);
      // The update says why a host does not answer, or gives it a new machine.
      const asked = everyWayOf(connection).map((way) =>
        presentedKey(way, connection.hostKey).catch(() => undefined),
      );
      // Another machine may have the address that a worker in a tailnet was added at.
      const keys = await Promise.all(asked);
      const key =
        keys.find((it) => it === connection.hostKey) ?? keys.find(Boolean) ?? connection.hostKey;
      return { node, key, isPinned: key === connection.hostKey };
    }),
  );
  const strangers = hosts.filter(({ isPinned }) => !isPinned && !trustNewKeys);
  if (strangers.length > 0) {
    const lines = strangers.map(
      ({ node, key }) => `node ${node}: the host's SSH key is not the pinned one. It is now ${key}`,
    );
    throw new K3spanError(
      "refused",
      [...lines, "If that is because it was wiped, add --trust-new-keys."].join("\n"),
    );
  }
  const changed = hosts.filter(({ node, key }) => key !== record.memory.nodes[node]?.hostKey);
  return Object.fromEntries(changed.map(({ node, key }) => [node, key]));
}
