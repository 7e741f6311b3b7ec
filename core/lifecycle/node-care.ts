// What must happen around one node's Commands when an update disturbs it.
import { machineChange } from "./machines";
import { type ScriptData, scriptResult } from "../host/script";
import { preflight } from "../host/preflight";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { isCloudNode, type PlannedNode } from "../spec/plan";
import type { Spec } from "../spec/schema";
import type { RemoteShell } from "../host/runner";
import { fixHost } from "./host-fixes";
import { stageRelease } from "./offline";
import { type UpdateOptions, restarts } from "../state/operation";
import { prepareForRejoins, restoreDatastore, stopForRestore } from "./restore-steps";
import type { Servers } from "./servers";

/** What all nodes' care shares in one update. */
export interface Situation extends UpdateOptions {
  readonly spec: Spec;
  readonly memory: ClusterMemory | undefined;
  readonly servers: Servers | undefined;
  /** The server that starts first. */
  readonly front: string | undefined;
  /** Known once the cluster's identity is. */
  readonly settled: Promise<{ readonly release: string; readonly token: string }>;
  /** Resolves when every node has called it. */
  readonly meet: (purpose: string) => Promise<void>;
  /** Resolves once the safeguards have found nothing against the update. Nothing is disturbed before. */
  readonly cleared: Promise<void>;
  readonly warn: (message: string) => void;
}

/** With `force`, empties the nodes that leave whatever holds their pods, and drops those that are dead. */
export async function expelLeavers({
  spec,
  memory,
  servers,
  force,
  operation,
}: Situation): Promise<void> {
  if (!force || operation?.kind === "restore") return;
  const leaving = Object.keys(memory?.nodes ?? {}).filter((name) => !spec.nodes?.[name]);
  for (const target of leaving) await servers?.run("expel", { target });
}

export class NodeCare {
  private readonly was: NodeMemory | undefined;
  private drained = false;
  private shell: RemoteShell | undefined;

  constructor(
    private readonly node: PlannedNode,
    private readonly situation: Situation,
  ) {
    this.was = situation.memory?.nodes[node.name];
  }

  /** Whether its machine is resized, replaced or left for another. */
  get stopsMachine(): boolean {
    return machineChange(this.node, this.was, this.situation) !== undefined;
  }

  /** Before the machine stops. */
  vacate(): Promise<void> {
    return this.drain({ version: "" });
  }

  /** @param newMachine whether a cloud has put another machine under the node */
  async beforeInstall(shell: RemoteShell, newMachine: boolean): Promise<void> {
    const { spec, operation, front, settled, meet, warn } = this.situation;
    const [{ release }, upgrades] = [await settled, await this.upgrades()];
    if (operation?.kind === "restore")
      await stopForRestore(shell, operation, this.node.name === front, meet);
    if (upgrades && this.node.name === front) {
      const skipped = scriptResult(await shell.run("backup", "before-upgrade"), "skipped");
      if (skipped) warn(skipped);
    }

    const installs = upgrades || this.mayBeFresh(newMachine);
    const fixes = this.node.fixHost ?? spec.fixHosts;
    const source = spec.k3s?.source;
    const prepares = installs && Boolean(fixes || source);
    // A cloud reports a machine as made or resized before it has booted.
    if (isCloudNode(this.node) && (prepares || this.stopsMachine)) await shell.awaitLogin(600);
    if (prepares) {
      await shell.run("host", "claimable");
      if (fixes) await fixHost(shell);
      if (source) await stageRelease(shell, source, release);
    }
    // An upgrade's own check has come before.
    if (prepares || this.mayBeFresh(newMachine)) await preflight(shell);
  }

  /** Whether its host may be without k3s. */
  mayBeFresh(newMachine: boolean): boolean {
    const { operation } = this.situation;
    return !this.was || newMachine || this.stopsMachine || restarts(operation, this.node.name);
  }

  async beforeStart(shell: RemoteShell, newMachine: boolean): Promise<void> {
    const { operation, front, servers, settled, memory } = this.situation;
    const { name, role } = this.node;
    const { release, token } = await settled;
    this.shell = shell;
    if (!this.was) return;
    if (await this.upgrades()) await this.drain({ version: release });

    if (operation?.kind === "restore") {
      if (name === front) await restoreDatastore(shell, operation);
    } else if (operation?.kind === "rotate-certs") {
      await shell.run("care", "rotate-certs");
    } else if (operation?.kind === "rotate-token" && role !== "worker") {
      await shell.run("care", "rotate-token", {
        data: { old_token: memory?.token, new_token: token, first: name === front },
      });
    } else if (
      role !== "worker" &&
      (newMachine || this.stopsMachine || restarts(operation, name))
    ) {
      // etcd refuses a second member of one name, and k3s drops the member when its Node is deleted.
      const isEmpty = scriptResult(await shell.run("care", "look"), "data") === undefined;
      if (isEmpty) await servers?.run("forget", { target: name }, { except: name });
    }
  }

  async afterStart(): Promise<void> {
    const { operation, front, servers, settled } = this.situation;
    const kind = this.node.name === front ? operation?.kind : undefined;
    if (kind === "restore" || kind === "rotate-token") {
      await this.shell?.run("care", "save-tokens", { data: { new_token: (await settled).token } });
    }
    if (kind && operation?.kind === "restore" && this.shell)
      await prepareForRejoins(this.shell, operation);
    if (!this.drained) return;
    const data = { target: this.node.name, version: (await settled).release };
    // A lone server that was just resized may still be booting.
    await servers?.run("resume", data, { patience: 120 });
  }

  async upgrades(): Promise<boolean> {
    const { memory, settled } = this.situation;
    return this.was !== undefined && (await settled).release !== memory?.version.release;
  }

  private async drain(data: ScriptData): Promise<void> {
    if (this.drained) return;
    this.drained = true;
    const { servers, force = false } = this.situation;
    const returns = machineChange(this.node, this.was, this.situation) !== "replace";
    await servers?.run("drain", { target: this.node.name, force, returns, ...data });
  }
}
