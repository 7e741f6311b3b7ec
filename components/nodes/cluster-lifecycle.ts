// What the lifecycles of a cluster's nodes share in one update.
import * as pulumi from "@pulumi/pulumi";
import { K3spanError } from "../../core/errors";
import type { JumpHosts } from "../../core/host/jump";
import type { RemoteShell } from "../../core/host/runner";
import { blockingBudgets } from "../../core/lifecycle/budgets";
import { machineChange } from "../../core/lifecycle/machines";
import { type Restore, stopForRestore } from "../../core/lifecycle/restore-steps";
import { Rollout } from "../../core/lifecycle/rollout";
import { type Change, inspectChange } from "../../core/lifecycle/safeguards";
import { Servers } from "../../core/lifecycle/servers";
import { NodeShells } from "../../core/lifecycle/shells";
import { plannedNodes, type Timeouts, usesOwnCloudController } from "../../core/spec/plan";
import type { Spec } from "../../core/spec/schema";
import type { ClusterMemory } from "../../core/state/cluster-state";
import type { StoredIntent, UpdateOptions } from "../../core/state/operation";
import { valueIfKnown } from "../known-values";
import { throwForUser } from "../user-error";
import { CommandHooks } from "./command-hooks";
import type { NodeLifecycle } from "./node-lifecycle";

/** What a Cluster knows of an update. A program made of the parts knows none of it. */
export interface ClusterUpdate extends UpdateOptions, Pick<Change, "abandoned"> {
  readonly spec?: Spec | undefined;
  readonly memory?: ClusterMemory | undefined;
  readonly jumpHosts?: JumpHosts | undefined;
}

export interface ClusterLifecycleArgs {
  readonly release: pulumi.Output<string>;
  readonly timeouts: Timeouts;
  readonly maxUnavailable: number | string;
  readonly update: ClusterUpdate;
}

export class ClusterLifecycle {
  readonly update: ClusterUpdate;
  readonly timeouts: Timeouts;
  readonly hooks: CommandHooks;
  readonly rollout: Rollout;
  readonly servers: Servers;
  readonly nodes: NodeLifecycle[] = [];
  /** Whether the clouds can make the changes to machines that this update wants. */
  readonly machineChecks: Promise<unknown>[] = [];
  /** The release of each server that has had its turn. */
  readonly serverReleases: Record<string, string> = {};
  /** Empty in a preview that does not know it. */
  readonly release: Promise<string>;
  readonly restore: Restore | undefined;
  /** Resolves once the safeguards have passed and the intent is stored. Nothing is touched before. */
  readonly cleared: Promise<StoredIntent>;
  /** Resolves once a restore has stopped every host, or dead servers that leave by force have left etcd. */
  readonly hostsPrepared: Promise<void>;
  /** False once a server that k3span did not build, and has no login on, is part of the cluster. */
  canDrain = true;
  private previewServer: Promise<RemoteShell> | undefined;

  constructor(name: string, { release, timeouts, maxUnavailable, update }: ClusterLifecycleArgs) {
    const { spec, memory, jumpHosts, operation } = update;
    const shells = spec && memory && new NodeShells(spec, memory, jumpHosts);
    this.update = update;
    this.timeouts = timeouts;
    this.hooks = new CommandHooks(name);
    // A worker does not start until a cloud's controller runs. Many that wait for that would take
    // all of the engine's workers, and leave none to install the controller.
    const hasCanary = spec && usesOwnCloudController(spec);
    this.rollout = new Rollout({ maxUnavailable, hasCanary });
    this.servers = new Servers(shells);
    this.release = valueIfKnown(release).then((known) => known ?? memory?.version.release ?? "");
    this.restore = operation?.kind === "restore" ? operation : undefined;
    this.cleared = this.clear(shells).catch(throwForUser);
    this.hostsPrepared = this.cleared
      .then(() => this.stopForRestore())
      .then(() => this.dropDeadServers())
      .catch(throwForUser);
  }

  /** For a preview, which goes on without them if no server answers. */
  async budgetsBlocking(node: string): Promise<string[]> {
    try {
      return await blockingBudgets(
        await (this.previewServer ??= this.servers.live({ waitSeconds: 0 })),
        node,
      );
    } catch (error) {
      if (error instanceof K3spanError) return [];
      throw error;
    }
  }

  /** With `force`, empties the nodes that leave whatever holds their pods, and drops those that are dead. */
  async forceRemovals(): Promise<void> {
    for (const target of this.leavingByForce()) await this.servers.run("force-remove", { target });
  }

  /** Before any server's turn: while a dead one counts, etcd's quorum may let no other restart. */
  private async dropDeadServers(): Promise<void> {
    const isServer = (name: string): boolean => this.update.memory?.nodes[name]?.role !== "worker";
    for (const target of this.leavingByForce().filter(isServer))
      await this.servers.run("delete-if-dead", { target });
  }

  private leavingByForce(): string[] {
    const { spec, memory, force } = this.update;
    if (!force || this.restore || spec?.join || pulumi.runtime.isDryRun()) return [];
    return Object.keys(memory?.nodes ?? {}).filter((name) => !spec?.nodes?.[name]);
  }

  private async clear(shells: NodeShells | undefined): Promise<StoredIntent> {
    const { update } = this;
    if (shells) {
      const change = { ...update, release: await this.release };
      const isPreview = pulumi.runtime.isDryRun();
      const { warnings } = await inspectChange(shells, { ...change, isPreview });
      await Promise.all(this.machineChecks);
      for (const warning of warnings) void pulumi.log.warn(warning);
    }
    const intent = (await update.storeIntent?.()) ?? {};
    if (shells && intent.isLimited) refuseMachineChanges(shells, update);
    return intent;
  }

  private async stopForRestore(): Promise<void> {
    if (!this.restore || pulumi.runtime.isDryRun()) return;
    const shells = await Promise.all(this.nodes.map((node) => node.shellUnlessAway()));
    const first = shells[this.nodes.findIndex(({ isBootstrap }) => isBootstrap)] as RemoteShell;
    const others = shells.flatMap((shell) => (shell && shell !== first ? shell : []));
    await stopForRestore(first, others, this.restore);
  }
}

/** The drain before a machine stops cannot be a hook, so it cannot tell whether it is targeted. */
function refuseMachineChanges({ spec, memory }: NodeShells, update: UpdateOptions): void {
  const node = plannedNodes(spec).find((it) => machineChange(it, memory.nodes[it.name], update));
  if (!node) return;
  throw new K3spanError(
    "refused",
    `node ${node.name}: its machine changes, which takes a drain first and so a whole update. Run this again without --target.`,
  );
}
