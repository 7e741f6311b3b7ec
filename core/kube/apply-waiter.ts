// What happens between a set's resources in an update: the waits, and deletions before recreating.
// The provider's own waiting would hold one of the engine's few workers for each workload, and
// so keep back the very objects and nodes that those workloads need.
import { setTimeout as sleep } from "node:timers/promises";
import { K3spanError, type Problem, problemsError } from "../errors";
import {
  groupKind,
  groupOf,
  isBeingDeleted,
  isCustom,
  type KubeObject,
  objectId,
  runsPods,
} from "../manifests/object";
import { mapValues } from "../objects";
import { isReleaseId } from "../manifests/releases";
import { isManifest, type Manifest, type Ordered, type Release } from "../manifests/workload-set";
import { isLateKind, lateApiVersions, packagedAddonOf, unserved } from "./addons";
import type { KubeApi } from "./api";
import { refuseInvalid } from "./check-schemas";
import { asInstalled } from "./helm-records";
import { forgetRevisions } from "./helm-recovery";
import { protectData, releaseData, type RenderChart } from "./helm-upgrade";
import { writeInventory } from "./inventory";
import { deleteUnadopted, dependentsOf, inTheWayOf } from "./orphans";
import { asApplied, fieldManager } from "./ownership";
import { pollUntil } from "./poll";
import { healthOf, helmWorkloads, whyNotReady } from "./readiness";
import { leavesPodsRunning, deleteForRecreate } from "./recreate";
import { dropRuledOut } from "./ruled-out-fields";
import { Schemas } from "./schemas";
import type { LiveObject } from "./live-object";
import type { Inspection } from "./inspect-objects";

export interface RolloutOptions {
  readonly owner: string;
  /** Pods cannot be late before this. */
  readonly nodesReady: Promise<unknown>;
  readonly warn: (message: string) => void;
  readonly renderChart: RenderChart;
}

/** A workload that is not ready by then gets a first word on why. */
const warnAfterMs = 30_000;

const lateAdvice =
  "k3s brings such kinds, Traefik's with the Job helm-install-traefik-crd in kube-system. See why it has not, and check the kind's spelling.";

export class ApplyWaiter {
  private readonly unready: Problem[] = [];
  /** What each recreated workload has left running, by its id. */
  private readonly orphans = new Map<string, KubeObject[]>();
  private failure: Promise<never> | undefined;

  constructor(
    private readonly api: KubeApi,
    private readonly inspection: Inspection,
    private readonly options: RolloutOptions,
  ) {}

  /** Before anything is applied. If the update fails, the state holds some of the old and of the new. */
  async begin(): Promise<void> {
    const { last, next } = this.inspection.inventory;
    await writeInventory(this.api, this.options.owner, {
      objects: { ...next.objects, ...last.objects },
      releases: {
        ...last.releases,
        ...mapValues(next.releases, (entry, id) => ({
          ...entry,
          isInstalling: this.inspection.standings.get(id)?.isInstalling,
        })),
      },
    });
  }

  /** Once every step is ready. */
  async finish(): Promise<void> {
    await writeInventory(this.api, this.options.owner, this.inspection.inventory.next);
  }

  /** Resolves when the step may be applied. What it needs is done by then. */
  clear(step: Ordered<Manifest | Release>): Promise<void> {
    return isManifest(step) ? this.clearObject(step) : this.clearRelease(step);
  }

  private async clearRelease(release: Release): Promise<void> {
    await this.lateKindsServed(release);
    await forgetRevisions(this.api, this.inspection.standings.get(release.id)?.pending ?? []);
    const upgrade = this.inspection.upgrades.get(release.id);
    if (upgrade) await protectData(this.api, upgrade);
  }

  /** Whether `beforeChange` has anything to do. */
  needsHook({ id }: Manifest | Release): boolean {
    const { liveObjects, standings } = this.inspection;
    return Boolean(liveObjects.get(id)?.firstPatch ?? standings.get(id)?.unsaved.length);
  }

  /** For a hook, which the engine calls only when it is about to make or update the step. */
  async beforeChange({ id }: Manifest | Release, isCreation: boolean): Promise<void> {
    const { live, firstPatch } = this.inspection.liveObjects.get(id) ?? {};
    if (live && firstPatch) await dropRuledOut(this.api, live, firstPatch);
    // Helm installs nothing under a name that is in use.
    if (isCreation)
      await forgetRevisions(this.api, this.inspection.standings.get(id)?.unsaved ?? []);
  }

  /** On a kind that k3s has yet to bring, Helm fails at once, or the chart leaves the object out. */
  private async lateKindsServed(release: Release): Promise<void> {
    const { id, namespace, timeout } = release;
    const awaited = await this.inspection.addons.awaitedGroups();
    if (awaited.length === 0) return;
    // If the chart does not render, installing it will say why.
    const renderings = [undefined, lateApiVersions].map((apiVersions) =>
      this.options.renderChart(release, apiVersions).catch(() => []),
    );
    const objects = await asInstalled(this.api, (await Promise.all(renderings)).flat(), namespace);
    for (const object of objects.filter((it) => awaited.includes(groupOf(it)))) {
      const pendingReason = (): Promise<string | undefined> => unserved(this.api, object);
      const kind = await pollUntil(timeout, pendingReason, this.options.nodesReady);
      if (kind)
        throw new K3spanError(
          "update-failed",
          `${id} waited ${timeout} s for ${kind}. ${lateAdvice}`,
        );
    }
  }

  private async clearObject(manifest: Ordered<Manifest>): Promise<void> {
    const { live, isServed, isOwned, differs, recreateFor } = this.inspection.liveObjects.get(
      manifest.id,
    ) as LiveObject;
    if (differs && (isCustom(manifest.object) || manifest.needs.some(mayBringWebhook))) {
      await this.admitted(manifest, isOwned);
      // A release, or k3s, has brought its schema only now.
      const isBrought = manifest.needs.some(isReleaseId) || isLateKind(manifest.object);
      if (!isServed && manifest.validate && isBrought)
        refuseInvalid((await new Schemas(this.api, []).problems(manifest, false)) ?? []);
    }
    if (!live || (recreateFor.length === 0 && !isBeingDeleted(live))) return;
    const orphans =
      runsPods(live) && leavesPodsRunning(live) ? await dependentsOf(this.api, live) : [];
    this.orphans.set(manifest.id, orphans);
    await deleteForRecreate(this.api, manifest, live);
    await deleteUnadopted(this.api, inTheWayOf(manifest.object, orphans));
  }

  /** Resolves when a step that has been applied is ready, if it is to be waited for. */
  async ready(step: Manifest | Release): Promise<void> {
    await (isManifest(step) ? this.restoreAddonObject(step) : this.afterUpgrade(step));
    if (!step.wait) return;
    if (!isManifest(step)) {
      const workloads = await helmWorkloads(this.api, step.id);
      await Promise.all(
        workloads.map((it) => this.running(it, step, this.inspection.helmWorkloads)),
      );
    } else if (runsPods(step.object)) {
      const { live } = this.inspection.liveObjects.get(step.id) ?? {};
      await this.running(step.object, step, live ? [live] : []);
      await deleteUnadopted(this.api, this.orphans.get(step.id) ?? []);
    }
  }

  /** `disable` has k3s delete an object that the state, having an unchanged manifest, takes to be there. */
  private async restoreAddonObject(manifest: Manifest): Promise<void> {
    const { live } = this.inspection.liveObjects.get(manifest.id) as LiveObject;
    if (live || !packagedAddonOf(manifest.id) || (await this.api.get(manifest.object))) return;
    await this.applyDirectly(manifest);
  }

  /** For an object that is gone, and that the engine does not make. */
  async applyDirectly(manifest: Manifest): Promise<void> {
    const { isOwned } = this.inspection.liveObjects.get(manifest.id) as LiveObject;
    const { owner } = this.options;
    await this.api.apply(asApplied(manifest, owner, isOwned), fieldManager(owner));
  }

  private async afterUpgrade({ id }: Release): Promise<void> {
    const upgrade = this.inspection.upgrades.get(id);
    for (const saved of upgrade ? await releaseData(this.api, id, upgrade) : []) {
      this.options.warn(
        `${saved} has left ${id}, and was kept for its data. Delete it with kubectl if it is to go.`,
      );
    }
  }

  /** A ready pod is not yet a serving webhook, nor is a stored CRD a served kind. A dry run tells. */
  private async admitted(manifest: Manifest, isOwned: boolean): Promise<void> {
    const { id, timeout, source } = manifest;
    const { owner, nodesReady } = this.options;
    const object = asApplied(manifest, owner, isOwned);
    const pendingReason = async (): Promise<string | undefined> => {
      const { code, message = "" } = (await this.api.refusal(object, fieldManager(owner))) ?? {};
      const isUnserved = code === 404 && !message.startsWith("namespaces");
      if (isUnserved) this.api.forgetKinds(object);
      return isUnserved || /failed calling webhook|conversion webhook .* failed/.test(message)
        ? message
        : undefined;
    };
    const last = await pollUntil(timeout, pendingReason, nodesReady);
    if (last === undefined) return;
    throw new K3spanError(
      "update-failed",
      `${source}: ${id} waited ${timeout} s for its CRD and its webhooks: ${last}${isLateKind(object) ? `. ${lateAdvice}` : ""}`,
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
    void this.options.nodesReady.then(() => (warnAt = Date.now() + warnAfterMs));
    const explained = async (live: KubeObject): Promise<string> =>
      [healthOf(live).summary, ...(await whyNotReady(this.api, live))].join("; ");

    let live: KubeObject | undefined;
    const pendingReason = async (): Promise<string | undefined> => {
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
    const last = await pollUntil(timeout, pendingReason, this.options.nodesReady);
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
