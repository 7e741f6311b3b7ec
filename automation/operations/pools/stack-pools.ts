// A cluster's pools, as its stack has them. Members come and go as any added node does.
import type { MachineSize, MachineType } from "../../../core/clouds/machine-size";
import { K3spanError } from "../../../core/errors";
import { mapValues } from "../../../core/objects";
import type { Pools } from "../../../core/pools/controller";
import type { Group, Instance } from "../../../core/pools/provider";
import { silentHosts } from "../../../core/pools/silent-hosts";
import { blueprintOf } from "../../../core/pools/templates";
import { suggestion } from "../../../core/spec/parse";
import { type Pool, poolsOf } from "../../../core/spec/pools";
import type { NodeInput, Spec } from "../../../core/spec/schema";
import type { ClusterOutputs } from "../../../core/state/outputs";
import { combinedSpec } from "../../../core/state/ownership";
import { membersOf, poolsDigest } from "../../../core/state/pool-members";
import type { ClusterRecord } from "../../../core/state/record";
import type { Context } from "../../context";
import type { DataLossOptions, ForceOptions } from "../../engine/force";
import { scratchStack, withScratchStack } from "../../engine/scratch-stack";
import type { StackState } from "../../engine/state";
import { describeCall } from "../../engine/update-message";
import { withWorkspace } from "../../engine/workspace";
import { askClouds } from "../../status/machines";
import { openWork } from "../../status/unfinished";
import { type DryRunOptions, runningCluster } from "../cluster/clusters";
import { addNodes, type AddNodesResult } from "../nodes/add-node";
import { removeNode, type RemoveNodeResult } from "../nodes/remove-node";

type ChangeOptions = DryRunOptions & ForceOptions & DataLossOptions;

export class StackPools implements Pools {
  private readonly pools: Pool[];
  private readonly spec: Spec;

  private constructor(
    private readonly context: Context,
    private readonly cluster: string,
    private readonly state: StackState,
    readonly record: ClusterRecord,
    readonly outputs: ClusterOutputs,
    private readonly options: ChangeOptions,
  ) {
    this.spec = combinedSpec(record);
    this.pools = poolsOf(this.spec);
  }

  /** @param options for its changes */
  static async read(
    context: Context,
    cluster: string,
    options: ChangeOptions = {},
  ): Promise<StackPools> {
    const { state, record, outputs } = await withWorkspace(context, (it) =>
      runningCluster(it, cluster),
    );
    return new StackPools(context, cluster, state, record, outputs, options);
  }

  get unfinishedWork(): string | undefined {
    return openWork(this.state).unfinished[0]?.message;
  }

  refuseIfNone(): void {
    if (this.pools.length > 0) return;
    throw new K3spanError(
      "not-found",
      `Cluster ${this.cluster} has no pools. List them under k3span:pools in its stack file, and run "k3span up".`,
    );
  }

  pool(name: string): Pool {
    this.refuseIfNone();
    const pool = this.pools.find((it) => it.name === name);
    if (pool) return pool;
    const names = this.pools.map((it) => it.name);
    const hint = suggestion(String(name), names) || `It has ${names.join(", ")}.`;
    throw new K3spanError("not-found", `Cluster ${this.cluster} has no pool ${name}. ${hint}`);
  }

  groups(): Group[] {
    return this.pools.map((pool) => {
      const { name, min, max, priority } = pool;
      const vacancies = pool.vacancies(this.instances(name).map((it) => it.name));
      return { name, min, max, priority, vacancies, blueprint: blueprintOf(pool, this.spec) };
    });
  }

  size(group: string): number {
    return this.instances(group).length;
  }

  instances(group: string): Instance[] {
    const pool = this.pool(group);
    return [
      ...membersOf(pool, this.record).map((name) => ({ name, state: "running" as const })),
      ...pool
        .among(this.state.unfinishedNodes)
        .map((name) => ({ name, state: "unfinished" as const })),
    ];
  }

  increase(members: readonly string[]): Promise<AddNodesResult> {
    const { cluster, options, context } = this;
    const nodes = this.nodesNamed(members) as Record<string, NodeInput>;
    return addNodes(
      this.contextFor(members),
      { cluster, nodes, dryRun: options.dryRun, baseDir: context.project.dir },
      this.seen,
    );
  }

  delete(members: readonly string[], lostVolumes?: readonly string[]): Promise<RemoveNodeResult> {
    const { cluster, options } = this;
    // Never the stack file's consent, which was given for the update that applied it.
    const allowDataLoss = options.allowDataLoss ?? lostVolumes ?? [];
    return removeNode(
      this.contextFor(members),
      { ...options, cluster, names: members, allowDataLoss },
      this.seen,
    );
  }

  refuseIfLocked(): Promise<void> {
    const { context, cluster } = this;
    return withWorkspace(context, (it) => it.whenFree(cluster, () => it.refuseIfLocked(cluster)));
  }

  async vanished(members: readonly string[]): Promise<string[]> {
    const { context, cluster, state } = this;
    const fates = await withWorkspace(context, (it) => askClouds(it, cluster, state, members));
    return members.filter((name) => fates.get(name) === "vanished");
  }

  silent(vacancies: readonly string[]): Promise<string[]> {
    const { context, spec, record } = this;
    return silentHosts(this.nodesNamed(vacancies), {
      ...{ stored: spec, memory: record.memory, sharedSsh: spec.ssh, offline: true },
      ...{ baseDir: context.project.dir, passphrases: {}, env: { ...process.env, ...context.env } },
      warn: (step) => context.report({ step, state: "warning" }),
    });
  }

  /** A provider runs only under Pulumi, so this takes an update, of a stack that is then thrown away. */
  async machineSizes(
    types: Record<string, MachineType>,
  ): Promise<Record<string, MachineSize | string>> {
    let sizes: Record<string, MachineSize | string> = {};
    try {
      await withWorkspace(this.context, (workspace) =>
        withScratchStack(workspace, this.cluster, async (scratch) => {
          await scratch.update(scratchStack, { kind: "machine-sizes", types });
          ({ sizes } = (await scratch.state(scratchStack))?.outputs as { sizes: typeof sizes });
        }),
      );
      return sizes;
    } catch (error) {
      if (!(error instanceof K3spanError) || this.context.signal?.aborted) throw error;
      const entries = Object.entries(types);
      if (entries.length === 1) return mapValues(types, () => error.message);
      // One provider that cannot start fails the update for all.
      for (const [name, type] of entries)
        Object.assign(sizes, await this.machineSizes({ [name]: type }));
      return sizes;
    }
  }

  private get seen(): { poolsSeen: string } {
    return { poolsSeen: poolsDigest(this.record) };
  }

  private nodesNamed(members: readonly string[]): NonNullable<Spec["nodes"]> {
    return Object.fromEntries(
      this.pools.flatMap((pool) => Object.entries(pool.members(pool.among(members)))),
    );
  }

  private contextFor(names: readonly string[]): Context {
    const { call } = this.context;
    return {
      ...this.context,
      // Each update is an entry of its own in the history.
      call: call && describeCall(call.command, { names }),
    };
  }
}
