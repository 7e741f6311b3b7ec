// What happens between a set's resources in an update: the waits, and deletions before recreating.
// The provider's own waiting would hold one of the engine's few workers for each workload, and
// so keep back the very objects and nodes that those workloads need.
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError, type Problem, problemsError } from "../../errors";
import {
  groupKind,
  isBeingDeleted,
  isCustom,
  type KubeObject,
  objectId,
  runsPods,
} from "../object";
import { isReleaseId } from "../releases";
import { isManifest, type Manifest, type Ordered, type Release } from "../workload-set";
import type { KubeApi } from "./api";
import { asApplied, fieldManager } from "./ownership";
import { pollUntil } from "./poll";
import { healthOf, helmWorkloads, whyNotReady } from "./readiness";
import { makeRoom } from "./recreate";
import { Schemas } from "./schemas";
import { refuseInvalid, type Standing, type Survey } from "./survey";

export interface RolloutOptions {
  readonly owner: string;
  /** Pods cannot be late before this. */
  readonly nodesReady: Promise<unknown>;
  readonly warn: (message: string) => void;
}

/** A workload that is not ready by then gets a first word on why. */
const patience = 30_000;

export class Rollout {
  private readonly unready: Problem[] = [];
  private failure: Promise<never> | undefined;

  constructor(
    private readonly api: KubeApi,
    private readonly survey: Survey,
    private readonly options: RolloutOptions,
  ) {}

  /** Resolves when the object may be applied. What it needs is done by then. */
  async clear(manifest: Ordered<Manifest>): Promise<void> {
    const { live, isServed, isOwned, differs, recreateFor } = this.survey.standings.get(
      manifest.id,
    ) as Standing;
    if (differs && (isCustom(manifest.object) || manifest.needs.some(mayBringWebhook))) {
      await this.admitted(manifest, isOwned);
      // A release has brought its schema only now.
      if (!isServed && manifest.validate && manifest.needs.some(isReleaseId))
        refuseInvalid((await new Schemas(this.api, []).problems(manifest, false)) ?? []);
    }
    if (live && (recreateFor.length > 0 || isBeingDeleted(live)))
      await makeRoom(this.api, manifest, live);
  }

  /** Resolves when a step that has been applied is ready, if it is to be waited for. */
  async ready(step: Manifest | Release): Promise<void> {
    if (!step.wait) return;
    if (!isManifest(step)) {
      const workloads = await helmWorkloads(this.api, step.id);
      await Promise.all(workloads.map((it) => this.running(it, step, this.survey.helmWorkloads)));
    } else if (runsPods(step.object)) {
      const { live } = this.survey.standings.get(step.id) ?? {};
      await this.running(step.object, step, live ? [live] : []);
    }
  }

  /** A ready pod is not yet a serving webhook, nor is a stored CRD a served kind. A dry run tells. */
  private async admitted(manifest: Manifest, isOwned: boolean): Promise<void> {
    const { id, timeout, source } = manifest;
    const { owner, nodesReady } = this.options;
    const object = asApplied(manifest, owner, isOwned);
    const holdUp = async (): Promise<string | undefined> => {
      const { code, message = "" } = (await this.api.refusal(object, fieldManager(owner))) ?? {};
      const isUnserved = code === 404 && !message.startsWith("namespaces");
      if (isUnserved) this.api.forgetKinds(object);
      return isUnserved || /failed calling webhook|conversion webhook .* failed/.test(message)
        ? message
        : undefined;
    };
    const last = await pollUntil(timeout, holdUp, nodesReady);
    if (last === undefined) return;
    throw new K3spanError(
      "update-failed",
      `${source}: ${id} waited ${timeout} s for its CRD and its webhooks: ${last}`,
    );
  }

  private async running(
    workload: KubeObject,
    { id: stepId, timeout }: Manifest | Release,
    before: readonly KubeObject[],
  ): Promise<void> {
    const { name, namespace } = workload.metadata;
    const id = objectId(groupKind(workload), namespace, name);
    const subject = id === stepId ? id : `${id} of ${stepId}`;
    let warnAt = Infinity;
    void this.options.nodesReady.then(() => (warnAt = Date.now() + patience));
    const explained = async (live: KubeObject): Promise<string> =>
      [healthOf(live).summary, ...(await whyNotReady(this.api, live))].join("; ");

    let live: KubeObject | undefined;
    const holdUp = async (): Promise<string | undefined> => {
      // A Job may have been cleared away already.
      if (!(live = await this.api.get(workload))) return undefined;
      const { state, summary } = healthOf(live);
      const { uid, generation } = live.metadata;
      const isAsBefore = before.some(
        ({ metadata }) => metadata.uid === uid && metadata.generation === generation,
      );
      // What this update did not touch must not hold up a change that may be its cure.
      const isExcused = state === "degraded" && isAsBefore;
      if (state === "ready") return undefined;
      if (state === "failed") return this.fail(subject, await explained(live));
      if (isExcused || Date.now() > warnAt) {
        warnAt = Infinity;
        this.options.warn(`${subject} is not ready: ${await explained(live)}`);
      }
      return isExcused ? undefined : summary;
    };
    const last = await pollUntil(timeout, holdUp, this.options.nodesReady);
    if (last !== undefined)
      await this.fail(subject, `after ${timeout} s, ${live ? await explained(live) : last}`);
  }

  /** Leaves a moment for others whose time is up, so that one error names them all. */
  private fail(path: string, message: string): Promise<never> {
    this.unready.push({ path, message });
    return (this.failure ??= sleep(3000).then(() => {
      throw problemsError("update-failed", "These did not become ready", this.unready);
    }));
  }
}

function mayBringWebhook(id: string): boolean {
  return isReleaseId(id) || id.includes("WebhookConfiguration.admissionregistration.k8s.io/");
}
