// Tells the user of decisions, and pods' owners through Events. What still holds is not said again.
import pLimit from "p-limit";
import { withoutUndefined } from "../objects";
import type { Outcome } from "./decide";
import type { EventReason, Kubernetes } from "./kubernetes";
import { type Pod, podId } from "./pod";
import { type Action, momentInWords, timeInWords } from "./situation";
import { schedulerPatience } from "./waiting";

export interface Decision {
  /** In RFC 3339. */
  readonly time: string;
  /**
   * The first four change a member: `retire` is for one that is gone or down, and `clean-up` for
   * what an update left unfinished. `keep` is of a member that stays, and `unplaced` of pods for
   * which no pool grows. `fail` is of a change that failed, and `wait` says why a decision is put off.
   */
  readonly action:
    "grow" | "shrink" | "retire" | "clean-up" | "keep" | "unplaced" | "fail" | "wait";
  readonly pool?: string | undefined;
  readonly node?: string | undefined;
  /** As `namespace/name`. */
  readonly pods?: readonly string[] | undefined;
  readonly reason: string;
}

/** The API forgets an Event after an hour. */
const eventRenewal = 30 * 60_000;
/** The others follow in later passes. */
const eventsAtOnce = 100;

export class Announcer {
  /** What was said last, of all that holds for longer than a pass. */
  private standing = new Set<string>();
  private waitingFor: string | undefined;
  /** By pod and message, when its Event was written. */
  private readonly told = new Map<string, number>();

  constructor(
    private readonly listener: (decision: Decision) => void,
    private readonly clock: () => number,
  ) {}

  say(decision: Omit<Decision, "time">): void {
    this.listener(withoutUndefined({ time: momentInWords(this.clock()), ...decision }));
  }

  wait(reason: string): void {
    if (reason !== this.waitingFor) this.say({ action: "wait", reason });
    this.waitingFor = reason;
  }

  /** After a pass that went through. */
  endWait(): void {
    this.waitingFor = undefined;
  }

  action({ kind, members }: Action): void {
    for (const member of members) {
      const { pool, node, reason } = member;
      const pods = "pods" in member ? member.pods.map(podId) : undefined;
      this.say({ action: kind, pool, node, pods, reason });
    }
  }

  /** @param planned an action that is only said, and so would be the same at every pass */
  outcome({ unplaced, deferred, kept, hold }: Outcome, planned?: Action): void {
    const before = this.standing;
    this.standing = new Set();
    const isNews = (key: string): boolean => this.standing.add(key) && !before.has(key);

    if (hold && isNews(hold)) this.say({ action: "wait", reason: hold });
    const newcomers = deferred.filter(({ uid }) => isNews(uid)).map(podId);
    const patience = `a node seems to have room, so the scheduler gets ${timeInWords(schedulerPatience)}`;
    if (newcomers.length > 0) this.say({ action: "wait", pods: newcomers, reason: patience });
    const summary = planned?.members.map(({ node }) => `${planned.kind} ${node}`).join();
    if (planned && summary && isNews(summary)) this.action(planned);
    for (const verdict of kept.filter(({ node, reason }) => isNews(`${node} ${reason}`)))
      this.say({ action: "keep", ...verdict });
    const byReason = new Map<string, string[]>();
    for (const { pod, reason } of unplaced.filter((it) => isNews(`${it.pod.uid} ${it.reason}`)))
      (byReason.get(reason) ?? byReason.set(reason, []).get(reason))?.push(podId(pod));
    for (const [reason, pods] of byReason) this.say({ action: "unplaced", pods, reason });
  }

  /** An Event that cannot be written, as in a Namespace that is being deleted, holds nothing up. */
  async events(
    kubernetes: Kubernetes,
    reason: EventReason,
    messages: readonly (readonly [Pod, string])[],
  ): Promise<void> {
    const now = this.clock();
    for (const [key, time] of this.told) if (now - time > eventRenewal) this.told.delete(key);
    const due = messages.filter(([{ uid }, message]) => !this.told.has(`${uid} ${message}`));
    const limit = pLimit(4);
    const writes = due.slice(0, eventsAtOnce).map(([pod, message]) => {
      this.told.set(`${pod.uid} ${message}`, now);
      return limit(() => kubernetes.tell(pod, reason, message));
    });
    await Promise.allSettled(writes);
  }
}
