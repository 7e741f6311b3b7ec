// One node's way through an update. Promises give it its turn, and hooks plan and act.
import type { remote } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { K3spanError } from "../../core/errors";
import { preflight } from "../../core/host/preflight";
import type { RemoteShell } from "../../core/host/runner";
import { type ScriptData, scriptData } from "../../core/host/script";
import { withSingleLogin } from "../../core/host/single-login";
import { ThrottledShell } from "../../core/host/throttle";
import type { NodeChange, OperationMarks } from "../../core/lifecycle/node-change";
import {
  commandSteps,
  planNode,
  renewalSteps,
  stepsAfterCommand,
  stepsBeforeCommand,
} from "../../core/lifecycle/plan";
import { PlanRun } from "../../core/lifecycle/plan-run";
import { releasesRun } from "../../core/lifecycle/release";
import type { Slot, WorkerNeed } from "../../core/lifecycle/rollout";
import { checkHost, type ScriptedStep, type StepContext, steps } from "../../core/lifecycle/steps";
import { checkRelease } from "../../core/lifecycle/version-skew";
import { deferred } from "../../core/promises";
import type { NodeMemory } from "../../core/state/cluster-state";
import { valueIfKnown } from "../known-values";
import { report } from "../report";
import { throwForUser } from "../user-error";
import { Attendance, type Attended, silenceOf } from "./attendance";
import type { ClusterLifecycle } from "./cluster-lifecycle";
import type { CommandChange, CommandHooks } from "./command-hooks";
import { HostAccess } from "./host-access";
import type { CommandInputs } from "./node-command";
import { type NodeLifecycleArgs, NodePlanner } from "./node-planner";
import type { Login } from "../../core/ssh/connect";
import type { TailnetMember } from "./tailnet-member";

/** What its component adds. */
export interface NodeHost {
  readonly resource: pulumi.Resource;
  readonly machineId: pulumi.Input<string> | undefined;
  /** The data of host.sh, the preflight and cluster.sh. */
  readonly data: pulumi.Output<ScriptData>;
  /** For how many seconds a new machine may still refuse the login. */
  readonly loginWait: number | undefined;
}

export interface Outcome extends Attended {
  /** False for a new node that --target or --exclude has left out. */
  readonly exists: boolean;
}

/** A cloud reports a machine as resized or started before it has booted. */
const bootWait = 600;

export class NodeLifecycle {
  readonly name: string;
  readonly isBootstrap: boolean;
  readonly hooks: CommandHooks;
  /** Resolves when its host may be touched: the safeguards have passed, and a machine that changes has been drained. */
  readonly mayBegin: Promise<void>;
  /** Resolves when the node's machine may be stopped or replaced. */
  readonly machineTurn: Promise<void>;
  /** Resolves once the node has had its turn, and works. */
  readonly outcome: Promise<Outcome>;
  readonly marks: OperationMarks;
  /** Whether its Commands are being made for a k3s that runs already, and so have nothing to do. */
  readonly isAdopting: boolean;
  /** In a preview of the host Command's update: the addresses that it will find. */
  expectedHostResult: string | undefined;
  /** With `reach: tailnet`, once the node's component has been made. */
  tailnet: TailnetMember | undefined;

  private readonly remembered: NodeMemory | undefined;
  private readonly attendance: Attendance;
  private readonly access: HostAccess;
  private readonly planner: NodePlanner;
  private readonly slot: Slot;
  private readonly progress = new PlanRun((event) => report(event, this.resource));
  private readonly host = deferred<NodeHost>();
  private readonly firstLogin = deferred<void>();
  private readonly isNew = deferred<boolean>();
  private readonly need = deferred<WorkerNeed>();
  private readonly finished = deferred<Outcome>();
  private resource: pulumi.Resource | undefined;
  private change: NodeChange | undefined;
  private silence: Error | undefined;

  constructor(
    private readonly cluster: ClusterLifecycle,
    private readonly node: NodeLifecycleArgs,
  ) {
    const { memory, isFounding } = cluster.update;
    this.name = node.name;
    this.isBootstrap = node.isBootstrap;
    this.marks = node.marks;
    this.hooks = cluster.hooks;
    this.outcome = this.finished.promise;
    this.remembered = memory?.nodes[node.name];
    this.isAdopting = this.remembered?.isAdopting === true;
    const applied = cluster.cleared.then(({ openId }) =>
      openId === undefined ? this.remembered?.applied : undefined,
    );
    this.attendance = new Attendance(node.name, applied);
    const hostData = this.host.promise.then(({ data }) => data);
    this.access = new HostAccess(node.name, cluster.timeouts, hostData);
    this.planner = new NodePlanner(cluster, node);
    cluster.nodes.push(this);

    // Without a record, the engine tells: a node is new if its host Command is being made.
    if (memory || isFounding) this.isNew.resolve(!this.remembered);
    const servesNothing = this.isNew.promise.then((isNew) => isNew || !!cluster.restore);
    void servesNothing.then((isIdle) => isIdle && this.need.resolve("joining"));
    this.slot =
      node.role === "worker"
        ? cluster.rollout.workerSlot(this.need.promise)
        : cluster.rollout.serverSlot(this.isNew.promise.then((it) => it && !node.isBootstrap));
    this.mayBegin = this.drainMachine().catch(throwForUser);
    this.machineTurn = this.mayBegin.then(() =>
      this.mayBeLiveServer ? this.slot.begins : undefined,
    );
  }

  attach(host: NodeHost): void {
    this.resource = host.resource;
    this.host.resolve(host);
  }

  /** The host did not show its key. That is an error only if the state has none, as the hook will tell. */
  noteSilence(error: unknown): void {
    const { memory, isFounding } = this.cluster.update;
    if (memory || isFounding || this.node.role !== "worker") throwForUser(error);
    this.silence = error as Error;
  }

  /** The hook of the tailnet Command, for a host that is new or is being repaired. */
  async beforeTailnet(login: Login | undefined, isFreshHost: boolean): Promise<void> {
    if (!isFreshHost && (await this.sleepsThrough(login))) return;
    this.access.login = login;
    await (isFreshHost ? this.planFreshHost() : this.adopt(await this.planner.changeByRecord()));
    if (pulumi.runtime.isDryRun()) return;
    if (isFreshHost && this.silence) throw this.silence;
    await this.awaitLogin(isFreshHost ? (await this.host.promise).loginWait : undefined);
    await this.run(isFreshHost ? ["check-host", "join-tailnet"] : ["join-tailnet"]);
  }

  /** Whether it may be passed over, and no way of this login leads to it. */
  async sleepsThrough(login: Login | undefined): Promise<boolean> {
    if (!login || !this.remembered || !(await this.mayBePassedOver())) return false;
    return (await (await this.shellBy(login)).silence()) !== undefined;
  }

  /** With the data of host.sh. */
  shellBy(login: Login): Promise<RemoteShell> {
    return this.access.hostShell({}, login);
  }

  /** The host Command waits for no turn, so that new nodes download side by side. */
  async admitHost(wanted: CommandInputs | undefined): Promise<"apply" | "leave"> {
    this.access.login = wanted?.connection;
    this.firstLogin.resolve();
    await this.mayBegin;
    await this.cluster.hostsPrepared;
    const mayChange = await this.attendance.mayChange("host", wanted);
    return mayChange && (await this.isAway()) ? "leave" : "apply";
  }

  /** The hook of the host Command. */
  async beforeHost(command: CommandChange): Promise<void> {
    const { before, after, login } = command;
    this.access.login = login ?? this.access.login;
    if (this.isAdopting) return this.access.sendScripts({ isNew: false });
    if (!before) await this.planFreshHost();
    if (pulumi.runtime.isDryRun()) {
      this.expectedHostResult = expectedResult(command);
      return;
    }

    this.refuseUnknownData(command);
    if (!before && this.silence) throw this.silence;
    const { loginWait } = await this.host.promise;
    await this.awaitLogin(before ? undefined : loginWait);
    if (!before) await this.prepareFreshHost(command);
    else if (after?.revision && after.revision !== before.revision)
      await checkHost(this.stepSettings());
    await this.sendScripts(command, []);
    if (!before) this.progress.begin(["install"]);
  }

  async admitService(wanted: CommandInputs | undefined): Promise<"apply" | "leave"> {
    this.isNew.resolve(false);
    if (wanted) {
      this.access.login = wanted.connection;
      this.access.serviceData = scriptData(wanted.stdin);
      if (this.node.role !== "worker")
        this.cluster.servers.add(this.name, () => this.access.hostShell());
    }
    const mayChange = await this.attendance.mayChange("service", wanted);
    const isRolling = mayChange && !(await this.isAway()) && !pulumi.runtime.isDryRun();
    this.need.resolve(isRolling ? "rolling" : "none");
    await this.slot.begins;
    // It may have gone to sleep while others had their turns.
    if (isRolling && !this.cluster.restore) await this.isAway();
    return this.attendance.absence ? "leave" : "apply";
  }

  /** The hook of the service Command. */
  async beforeService(command: CommandChange): Promise<void> {
    if (this.isAdopting) return;
    this.refuseUnknownData(command);
    const change = await this.planner.changeByService(command);
    await checkRelease(change, this.node.etcd);
    if (pulumi.runtime.isDryRun()) {
      if (await this.wouldBeReached(change)) await this.adopt(change);
      return;
    }
    // A worker that seemed away can turn out to have never started.
    this.attendance.absence = undefined;
    await this.adopt(change);
    await this.awaitLogin();
    await this.sendScripts(command, this.progress.remaining(renewalSteps));
    await this.run(stepsBeforeCommand);
    this.progress.begin(commandSteps);
  }

  /** Takes the steps that follow the Commands, and ends the node's turn. */
  follow(host: remote.Command, service: remote.Command, checkNetwork: () => Promise<void>): void {
    void valueIfKnown(host.urn).then(() => this.progress.end());
    void this.finish(host, service, checkNetwork).catch(throwForUser);
  }

  /** For a restore, which stops all hosts before any Command runs. */
  async shellUnlessAway(): Promise<RemoteShell | undefined> {
    await this.firstLogin.promise;
    if (await this.isAway()) return undefined;
    await this.awaitLogin();
    const { node, connection, data } = await this.access.hostShell();
    return new ThrottledShell({}, node, connection, data);
  }

  private async finish(
    host: remote.Command,
    service: remote.Command,
    checkNetwork: () => Promise<void>,
  ): Promise<void> {
    const stored = {
      host: await valueIfKnown(host.stdin),
      service: await valueIfKnown(service.stdin),
    };
    const isPreview = pulumi.runtime.isDryRun();
    const exists = isPreview || (await valueIfKnown(service.stdout)) !== undefined;
    // Under --continue-on-error, a node that has failed must still hold up those after it.
    if (!exists && this.access.isTouched) return this.progress.end("failed");
    this.progress.end();
    if (!isPreview) await this.run(stepsAfterCommand);
    const release = this.change?.after.version ?? scriptData(stored.service ?? "").version;
    if (release && this.node.role !== "worker") this.cluster.serverReleases[this.name] = release;
    this.slot.end();

    const outcome = this.attendance.outcome(stored);
    const reason = this.attendance.absence;
    if (reason && outcome.behind) report({ kind: "skipped", node: this.name, reason }, host);
    if (!isPreview && exists && !reason) {
      // After a check that failed, the Commands have nothing left to do. The host knows if it has passed.
      if (this.progress.has("check-network"))
        await this.progress.run(["check-network"], checkNetwork);
      else if (!this.remembered && !this.cluster.restore) await checkNetwork();
    }
    this.finished.resolve({ ...outcome, exists });
  }

  /**
   * The engine may replace a machine for reasons that no plan knows, such as --replace, so each
   * server's waits until the one before is back. A restore or a repair may need them all at once.
   */
  private get mayBeLiveServer(): boolean {
    const { memory, isFounding, operation } = this.cluster.update;
    const isNew = isFounding || (memory && !this.remembered);
    const isRecovery = operation?.kind === "restore" || operation?.kind === "repair";
    return this.node.role !== "worker" && !isNew && !isRecovery;
  }

  private async planFreshHost(): Promise<void> {
    this.planner.isFreshHost = true;
    this.attendance.absence = undefined;
    this.isNew.resolve(true);
    await this.adopt(await this.planner.changeByRecord());
  }

  private async prepareFreshHost(command: CommandChange): Promise<void> {
    const settings = this.stepSettings();
    // A fix may reboot the host, and k3s's files may take long. Otherwise one login serves both.
    if (!settings.fixesHost && !settings.source) {
      await this.progress.run(["check-host"], async () =>
        withSingleLogin(await settings.host(), 0, async (shell) => {
          await preflight(shell);
          await this.sendScripts(command, [], shell);
        }),
      );
    }
    await this.run(["check-host", "join-tailnet"]);
  }

  private refuseUnknownData({ after }: CommandChange): void {
    if (after || pulumi.runtime.isDryRun()) return;
    throw new K3spanError(
      "refused",
      `node ${this.name}: needs a resource that this update has not made. Run it again without --target or --exclude.`,
    );
  }

  /** This drain cannot be a hook: a machine that is replaced would need one before its delete. */
  private async drainMachine(): Promise<void> {
    await this.cluster.cleared;
    if (!this.node.machineChange) return;
    this.need.resolve(pulumi.runtime.isDryRun() ? "none" : "rolling");
    await this.slot.begins;
    await this.adopt(await this.planner.changeByRecord());
    if (!pulumi.runtime.isDryRun()) await this.run(["drain"]);
  }

  private async isAway(): Promise<boolean> {
    // Without a record, a preview asks only in the hook, once the engine has found a change.
    if (pulumi.runtime.isDryRun() && !this.remembered) return false;
    return (await this.mayBePassedOver()) && this.attendance.isAway(this.access.login);
  }

  private async mayBePassedOver(): Promise<boolean> {
    const { role, isNamed, machineChange } = this.node;
    const { memory, isFounding } = this.cluster.update;
    if (role !== "worker" || isNamed || machineChange || this.planner.isFreshHost || isFounding)
      return false;
    if (memory && !this.remembered) return false;
    // Under another id it has a new machine. Without a record, any id may be another.
    const { machineId } = await this.host.promise;
    if (machineId === undefined) return true;
    const id = await valueIfKnown(machineId);
    return id !== undefined && id === this.remembered?.instanceId;
  }

  /** In a preview: tells of a host that does not answer. False if it would be passed over. */
  private async wouldBeReached(change: NodeChange): Promise<boolean> {
    const { name } = this;
    const { login } = this.access;
    const isRunning = change.before && !change.isFreshHost && !change.machine;
    if (!isRunning || !login || !planNode(change)) return true;
    if (await this.mayBePassedOver()) {
      if (!(await this.attendance.isAway(login))) return true;
      const reason = this.attendance.absence ?? "";
      report({ kind: "skipped", node: name, reason }, this.resource);
      return false;
    }
    const silence = await silenceOf(name, login);
    if (silence) {
      const warning = `node ${name}: does not answer, so the update would stop there (${silence}).`;
      await pulumi.log.warn(warning, this.resource);
    }
    return true;
  }

  private async adopt(change: NodeChange): Promise<void> {
    this.change = change;
    const plan = await this.planner.plan(change);
    if (plan) this.progress.adopt(plan);
  }

  private run(names: readonly ScriptedStep[]): Promise<void> {
    const context = { ...this.stepSettings(), change: this.change as NodeChange };
    return this.progress.run(names, (step) => steps[step](context));
  }

  private stepSettings(): Omit<StepContext, "change"> {
    const { servers, restore, update } = this.cluster;
    return {
      servers,
      restore,
      force: update.force,
      fixesHost: this.node.fixesHost,
      source: update.spec?.k3s?.source,
      earlierReleases: update.memory ? releasesRun(update.memory.version) : [],
      warn: (message) => void pulumi.log.warn(message, this.resource),
      host: () => this.access.hostShell(),
      service: () => this.access.serviceShell(),
      joinTailnet: async () => this.tailnet?.join(),
    };
  }

  private sendScripts(
    { before }: CommandChange,
    renewals: readonly string[],
    shell?: RemoteShell,
  ): Promise<void> {
    return this.access.sendScripts(
      { isNew: !before, renewals, isBootstrap: this.isBootstrap },
      shell,
    );
  }

  private awaitLogin(seconds?: number): Promise<void> {
    const { machineChange, isBooting } = this.node;
    return this.access.awaitLogin(machineChange === "resize" || isBooting ? bootWait : seconds);
  }
}

function expectedResult({ before, after, lastStdout }: CommandChange): string | undefined {
  const address = after?.private_address;
  // Where several lines give one result, the first counts.
  const isMoved = address && address !== before?.private_address;
  return lastStdout && (isMoved ? `k3span-result address=${address}\n${lastStdout}` : lastStdout);
}
