// Runs the autoscaler: it holds the Lease, watches for waiting pods, and rides out outages.
import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError } from "../../../core/errors";
import type { KubeApi } from "../../../core/kube/api";
import { Lease } from "../../../core/kube/lease";
import { Announcer, type Decision } from "../../../core/pools/announcer";
import { Controller } from "../../../core/pools/controller";
import { Inquiries } from "../../../core/pools/inquiries";
import { autoscalerName, LiveKubernetes } from "../../../core/pools/kubernetes";
import { unschedulablePods } from "../../../core/pools/snapshot";
import { localUser } from "../../../core/ssh/client-config";
import { durationSeconds } from "../../../core/values/durations";
import type { Context } from "../../context";
import { describeBackend } from "../../engine/backend";
import type { ClusterOptions, DryRunOptions } from "../cluster/clusters";
import { withApiOf } from "./pool-api";
import { StackPools } from "./stack-pools";

export interface AutoscaleOptions extends ClusterOptions, DryRunOptions {
  /** Make one pass, and resolve. Otherwise it runs until `signal` stops it. @default false */
  readonly once?: boolean | undefined;
  /** How often to look for waiting pods. @default "5s" */
  readonly interval?: string | undefined;
  /** How long a member must be unneeded, and the last growth be past, before it goes. @default "10m" */
  readonly scaleDownAfter?: string | undefined;
  /** Hears of each decision as it is made. */
  readonly onDecision?: ((decision: Decision) => void) | undefined;
}

export interface AutoscaleResult {
  readonly clusterName: string;
  /** Oldest first, and at most the last 1000. */
  readonly decisions: Decision[];
  readonly dryRun: boolean;
}

/** A controller that hung there would keep the Lease from one that works. */
const backendLimitSeconds = 300;
const decisionsKept = 1000;
/** With no new pod waiting, the whole cluster and the state are read this often. */
const fullPassMs = 60_000;
/** After an outage, or a pass that another caller was in the way of. */
const retryPauseMs = 10_000;

export async function autoscale(
  context: Context,
  options: AutoscaleOptions,
): Promise<AutoscaleResult> {
  const { cluster, once = false, dryRun = false, onDecision } = options;
  const decisions: Decision[] = [];
  const autoscaler = new Autoscaler(context, options, (decision) => {
    if (decisions.push(decision) > decisionsKept) decisions.shift();
    onDecision?.(decision);
  });
  await (once ? autoscaler.runOnce() : autoscaler.run());
  return { clusterName: cluster, decisions, dryRun };
}

/** What lasts for as long as the API answers. */
interface Session {
  readonly api: KubeApi;
  /** Undefined in a dry run, which may go on beside the real controller. */
  readonly lease: Lease | undefined;
  readonly controller: Controller;
}

class Autoscaler {
  private readonly identity = `${localUser() ?? "unknown"}@${hostname()} (pid ${process.pid}, ${randomBytes(4).toString("hex")})`;
  private readonly interval: number;
  private readonly scaleDownAfter: number;
  private readonly announcer: Announcer;
  private readonly inquiries: Inquiries;

  constructor(
    private readonly context: Context,
    private readonly options: AutoscaleOptions,
    listener: (decision: Decision) => void,
  ) {
    this.interval = milliseconds("interval", options.interval ?? "5s", 1);
    this.scaleDownAfter = milliseconds("scaleDownAfter", options.scaleDownAfter ?? "10m", 0);
    this.announcer = new Announcer(listener, Date.now);
    this.inquiries = new Inquiries((step) => context.report({ step, state: "warning" }));
  }

  async runOnce(): Promise<void> {
    const pools = await this.readPools();
    pools.refuseIfNone();
    await this.withSession(pools, async ({ lease, controller }) => {
      // A holder that was killed shows only by not renewing.
      for (let rival = await lease?.claim(); rival; rival = await lease?.claim()) {
        const message = `Another autoscaler is at work on ${this.options.cluster}: ${rival.holder}.`;
        if (rival.isAlive) throw new K3spanError("busy", message);
        await this.pause(1000);
      }
      const deadline = Date.now() + (lease ? this.context.lockTimeout * 1000 : 0);
      for (let busy = await passOrBusy(controller); busy; busy = await passOrBusy(controller)) {
        if (Date.now() >= deadline) throw busy;
        this.announcer.wait(busy.message);
        await this.pause(this.interval);
      }
    });
  }

  async run(): Promise<void> {
    const { signal } = this.context;
    for (let isFirst = true; !signal?.aborted; isFirst = false) {
      try {
        const pools = await this.readPools();
        if (isFirst) pools.refuseIfNone();
        await this.withSession(pools, (session) => this.watch(session));
      } catch (error) {
        if (signal?.aborted) return;
        if (!(error instanceof K3spanError)) throw error;
        // A mistake in the call must not pass for an outage.
        if (isFirst && ["invalid-input", "not-found", "refused"].includes(error.code)) throw error;
        this.announcer.wait(error.message);
        await this.pause(retryPauseMs).catch(() => undefined);
      }
    }
  }

  /** Looks often for waiting pods, which is cheap, and makes a pass when there is a reason to. */
  private async watch({ api, lease, controller }: Session): Promise<never> {
    const fullPassEvery = Math.min(fullPassMs, this.scaleDownAfter);
    let known = new Set<string>();
    let dueAt = 0;
    for (; ; await this.pause(this.interval)) {
      const rival = await lease?.claim();
      if (rival) {
        this.announcer.wait(`${rival.holder} holds the Lease, and this autoscaler stands by.`);
        continue;
      }
      const waiting = await unschedulablePods(api);
      const hasNews = waiting.some((uid) => !known.has(uid));
      if (!hasNews && !controller.isWatching && performance.now() < dueAt) continue;
      known = new Set(waiting);
      const busy = await passOrBusy(controller);
      if (busy) this.announcer.wait(busy.message);
      dueAt = performance.now() + Math.min(fullPassEvery, busy ? retryPauseMs : Infinity);
    }
  }

  private withSession(pools: StackPools, work: (session: Session) => Promise<void>): Promise<void> {
    const { context, announcer, inquiries, scaleDownAfter } = this;
    const { dryRun = false } = this.options;
    return withApiOf(context, pools, (api) => {
      const lease = new Lease(api, autoscalerName, this.identity);
      const controller = new Controller({
        ...{
          announcer,
          inquiries,
          scaleDownAfter,
          dryRun,
          clock: Date.now,
          signal: context.signal,
        },
        readPools: () => this.readPools(),
        kubernetes: new LiveKubernetes(api, lease),
      });
      return work({ api, lease: dryRun ? undefined : lease, controller }).finally(() =>
        lease.release(),
      );
    });
  }

  private async readPools(): Promise<StackPools> {
    // A decision would be stale after a wait for the lock, so it is made anew instead.
    const reading = StackPools.read({ ...this.context, lockTimeout: 0 }, this.options.cluster);
    const finished = new AbortController();
    const timeout = sleep(backendLimitSeconds * 1000, undefined, { signal: finished.signal });
    const pools = await Promise.race([reading, timeout]).finally(() => finished.abort());
    if (pools) return pools;
    throw new K3spanError(
      "engine",
      `The ${describeBackend(this.context.backend)} gave no state in ${backendLimitSeconds}s. Check that it can be reached.`,
    );
  }

  private pause(duration: number): Promise<void> {
    return sleep(duration, undefined, { signal: this.context.signal });
  }
}

/** Gives the error of a pass that another caller was in the way of. */
function passOrBusy(controller: Controller): Promise<K3spanError | undefined> {
  return controller.pass().then(
    () => undefined,
    (error: unknown) => {
      if (error instanceof K3spanError && error.code === "busy") return error;
      throw error;
    },
  );
}

function milliseconds(option: string, text: string, leastSeconds: number): number {
  const seconds = text === "0" ? 0 : durationSeconds(text);
  if (seconds >= leastSeconds && seconds <= 7 * 86_400) return seconds * 1000;
  throw new K3spanError(
    "invalid-input",
    `${option}: expected a time from ${leastSeconds}s to 7d, such as 30s or 1h30m, not ${JSON.stringify(text)}.`,
  );
}
