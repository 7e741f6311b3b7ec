// One node's way through an update. Promises give it its turn, and hooks plan and act.
import type { remote } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { sendScripts } from "../../core/host/kept-scripts";
import { RemoteShell } from "../../core/host/runner";
import { type ScriptData, scriptData } from "../../core/host/script";
import { ThrottledShell } from "../../core/host/throttle";
import type { Role } from "../../core/k3s/types";
import {
  foreseenState,
  type NodeChange,
  type OperationMarks,
  rememberedState,
  serviceState,
} from "../../core/lifecycle/node-change";
import type { NodePlan } from "../../core/lifecycle/node-plan";
import {
  commandSteps,
  planNode,
  stepsAfterCommand,
  stepsBeforeCommand,
} from "../../core/lifecycle/plan";
import { PlanRun } from "../../core/lifecycle/plan-run";
import { releasesRun } from "../../core/lifecycle/release";
import type { Slot, WorkerNeed } from "../../core/lifecycle/rollout";
import { checkHost, type ScriptedStep, type StepContext, steps } from "../../core/lifecycle/steps";
import { checkRelease } from "../../core/lifecycle/version-skew";
import { deferred } from "../../core/promises";
import type { Login } from "../../core/ssh/connect";
import type { NodeMemory } from "../../core/state/cluster-state";
import { valueIfKnown } from "../known-values";
import { report } from "../report";
import { throwForUser } from "../user-error";
import { Attendance, type Attended, silenceOf } from "./attendance";
import type { ClusterLifecycle } from "./cluster-lifecycle";
import type { CommandChange } from "./command-hooks";
import type { CommandInputs } from "./node-command";

/** What is known of a node before it has a machine. */
export interface NodeLifecycleArgs {
  readonly name: string;
  readonly role: Role;
  readonly isBootstrap: boolean;
  readonly etcd: boolean;
  readonly marks: OperationMarks;
  readonly machineChange?: NodeChange["machine"];
  readonly fixesHost?: boolean | undefined;
  /** Whether the command names it. It is then never passed over. */
  readonly isNamed?: boolean | undefined;
}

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

/** A cloud reports a machine as resized before it has booted. */
const resizeWait = 600;

export class NodeLifecycle {
  readonly name: string;
  readonly isBootstrap: boolean;
  /** Resolves when the node's machine may be stopped. */
  readonly vacated: Promise<void>;
  /** Resolves once the node has had its turn, and works. */
  readonly outcome: Promise<Outcome>;
  readonly marks: OperationMarks;
  /** In a preview of the host Command's update: the addresses that it will find. */
  expectedHostResult: string | undefined;

  private readonly remembered: NodeMemory | undefined;
  private readonly attendance: Attendance;
  private readonly slot: Slot;
  private readonly progress = new PlanRun((event) => report(event, this.resource));
  private readonly host = deferred<NodeHost>();
  private readonly firstLogin = deferred<Login | undefined>();
  private readonly isNew = deferred<boolean>();
  private readonly need = deferred<WorkerNeed>();
  private readonly finished = deferred<Outcome>();
  private resource: pulumi.Resource | undefined;
  private login: Login | undefined;
  private serviceData: ScriptData = {};
  private change: NodeChange | undefined;
  private isFreshHost = false;
  private silence: Error | undefined;
  private scriptsSent: Promise<void> | undefined;

  constructor(
    private readonly cluster: ClusterLifecycle,
    private readonly node: NodeLifecycleArgs,
  ) {
    const { memory, isFounding } = cluster.update;
    this.name = node.name;
    this.isBootstrap = node.isBootstrap;
    this.marks = node.marks;
    this.outcome = this.finished.promise;
    this.remembered = memory?.nodes[node.name];
    const applied = cluster.cleared.then(({ openId }) =>
      openId === undefined ? this.remembered?.applied : undefined,
    );
    this.attendance = new Attendance(node.name, applied);
    cluster.nodes.push(this);

    // Without a record, the engine tells: a node is new if its host Command is being made.
    if (memory || isFounding) this.isNew.resolve(!this.remembered);
    const servesNothing = this.isNew.promise.then((isNew) => isNew || !!cluster.restore);
    void servesNothing.then((isIdle) => isIdle && this.need.resolve("joining"));
    this.slot =
      node.role === "worker"
        ? cluster.rollout.workerSlot(this.need.promise)
        : cluster.rollout.serverSlot(this.isNew.promise.then((it) => it && !node.isBootstrap));
    this.vacated = this.vacate().catch(throwForUser);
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

  /** The host Command waits for no turn, so that new nodes download side by side. */
  async admitHost(wanted: CommandInputs | undefined): Promise<"apply" | "leave"> {
    this.login = wanted?.connection;
    this.firstLogin.resolve(this.login);
    await this.vacated;
    await this.cluster.hostsPrepared;
    const mayChange = await this.attendance.mayChange("host", wanted);
    return mayChange && (await this.isAway()) ? "leave" : "apply";
  }

  /** The hook of the host Command. */
  async beforeHost(command: CommandChange): Promise<void> {
    const { before, after, login } = command;
    this.login = login ?? this.login;
    if (!before) {
      this.isFreshHost = true;
      this.attendance.absence = undefined;
      this.isNew.resolve(true);
      await this.adopt(await this.outline());
    }
    if (pulumi.runtime.isDryRun()) {
      this.expectedHostResult = expectedResult(command);
      return;
    }

    if (!before && this.silence) throw this.silence;
    const { loginWait } = await this.host.promise;
    await this.awaitLogin(before ? undefined : loginWait);
    if (!before) await this.run(["check-host"]);
    else if (after?.revision && after.revision !== before.revision)
      await checkHost(this.stepSettings());
    await this.sendScripts();
    if (!before) this.progress.begin(["install"]);
  }

  async admitService(wanted: CommandInputs | undefined): Promise<"apply" | "leave"> {
    this.isNew.resolve(false);
    if (wanted) {
      this.login = wanted.connection;
      this.serviceData = scriptData(wanted.stdin);
      if (this.node.role !== "worker") this.cluster.servers.add(this.name, () => this.hostShell());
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
  async beforeService({ before: stored, after: wanted }: CommandChange): Promise<void> {
    const before = stored && serviceState(stored);
    const change = this.changeOf({
      before,
      after: wanted ? serviceState(wanted) : await this.foreseen(before),
      isConfigUnknown: !wanted,
    });
    await checkRelease(change, this.node.etcd);
    if (pulumi.runtime.isDryRun()) {
      if (await this.wouldBeReached(change)) await this.adopt(change);
      return;
    }
    // A worker that seemed away can turn out to have never started.
    this.attendance.absence = undefined;
    await this.adopt(change);
    await this.awaitLogin();
    await this.sendScripts();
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
    const { node, connection, data } = await this.hostShell();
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
    if (!exists && this.scriptsSent) return this.progress.end("failed");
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

  /** This drain cannot be a hook: a machine that is replaced would need one before its delete. */
  private async vacate(): Promise<void> {
    await this.cluster.cleared;
    if (!this.node.machineChange) return;
    this.need.resolve(pulumi.runtime.isDryRun() ? "none" : "rolling");
    await this.slot.begins;
    await this.adopt(await this.outline());
    if (!pulumi.runtime.isDryRun()) await this.run(["drain"]);
  }

  private async isAway(): Promise<boolean> {
    // Without a record, a preview asks only in the hook, once the engine has found a change.
    if (pulumi.runtime.isDryRun() && !this.remembered) return false;
    return (await this.mayBePassedOver()) && this.attendance.isAway(this.login);
  }

  private async mayBePassedOver(): Promise<boolean> {
    const { role, isNamed, machineChange } = this.node;
    const { memory, isFounding } = this.cluster.update;
    if (role !== "worker" || isNamed || machineChange || this.isFreshHost || isFounding)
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
    const { name, login } = this;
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

  /** The change as far as the record tells it, for the steps that come before the service's hook. */
  private async outline(): Promise<NodeChange> {
    const { memory } = this.cluster.update;
    const before = memory && rememberedState(memory, this.name);
    const isFreshHost = this.isFreshHost || this.node.machineChange === "replace";
    return { ...this.changeOf({ before, after: await this.foreseen(before) }), isFreshHost };
  }

  private async foreseen(before: NodeChange["before"]): Promise<NodeChange["after"]> {
    return foreseenState(before, { ...this.node.marks, version: await this.cluster.release });
  }

  private changeOf(states: Pick<NodeChange, "before" | "after" | "isConfigUnknown">): NodeChange {
    const { name, role, isBootstrap, machineChange } = this.node;
    return {
      ...states,
      node: name,
      role,
      isBootstrap,
      isFreshHost: this.isFreshHost,
      wasBehind: this.remembered?.behind !== undefined,
      machine: machineChange,
      servers: { ...this.cluster.serverReleases },
      canDrain: this.cluster.canDrain,
    };
  }

  private async adopt(change: NodeChange): Promise<void> {
    this.change = change;
    const plan = planNode(change);
    if (plan) this.progress.adopt(await this.withBudgets(plan));
  }

  private async withBudgets(plan: NodePlan): Promise<NodePlan> {
    const isHeld = plan.steps.includes("drain") && !this.cluster.update.force;
    if (!isHeld || !pulumi.runtime.isDryRun()) return plan;
    const budgets = await this.cluster.budgetsBlocking(this.name);
    return budgets.length > 0 ? { ...plan, budgets } : plan;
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
      host: () => this.hostShell(),
      service: () => this.serviceShell(),
    };
  }

  private async awaitLogin(seconds?: number): Promise<void> {
    const wait = this.node.machineChange === "resize" ? resizeWait : seconds;
    if (wait && !this.scriptsSent) await (await this.hostShell()).awaitLogin(wait);
  }

  private sendScripts(): Promise<void> {
    return (this.scriptsSent ??= this.hostShell().then((shell) =>
      sendScripts(shell, this.cluster.timeouts),
    ));
  }

  /** Not throttled: the Command that a step belongs to holds a place at any jump host. */
  private async hostShell(data: ScriptData = {}): Promise<RemoteShell> {
    const known = await valueIfKnown((await this.host.promise).data);
    return new RemoteShell({}, this.name, this.login as Login, { ...known, ...data });
  }

  private serviceShell(): Promise<RemoteShell> {
    return this.hostShell({ ...this.serviceData, time_limit: this.cluster.timeouts.start });
  }
}

function expectedResult({ before, after, lastStdout }: CommandChange): string | undefined {
  const address = after?.private_address;
  // Where several lines give one result, the first counts.
  const isMoved = address && address !== before?.private_address;
  return lastStdout && (isMoved ? `k3span-result address=${address}\n${lastStdout}` : lastStdout);
}
