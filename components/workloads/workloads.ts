import * as pulumi from "@pulumi/pulumi";
import type { ClusterFacts } from "../../core/manifests/facts";
import { KubeApi } from "../../core/kube/api";
import { isContainer } from "../../core/kube/bystanders";
import { withInstalledVersions } from "../../core/kube/helm-records";
import { appliers, isOwnedBy } from "../../core/kube/ownership";
import { leavesPodsRunning } from "../../core/kube/recreate";
import { ApplyWaiter } from "../../core/kube/apply-waiter";
import type { LiveObject } from "../../core/kube/live-object";
import { type Inspection, inspectObjects } from "../../core/kube/inspect-objects";
import { releaseChangesNote, releaseLines } from "../../core/manifests/release-changes";
import { renderWorkloads } from "../../core/manifests/render";
import {
  isManifest,
  isRelease,
  type Manifest,
  type Release,
  type WorkloadSet,
} from "../../core/manifests/workload-set";
import { parse } from "../../core/spec/parse";
import { type WorkloadsInput, workloadsSchema } from "../../core/spec/workload-schemas";
import { objectResourceName, resourceTypes } from "../../core/state/names";
import { requestVariable } from "../../core/state/request";
import { factsOrDraft } from "./draft-facts";
import { workloadsProvider } from "./kubernetes-provider";
import { resourceHook } from "../hooks";
import { internal, type WithInternal } from "../internal";
import { helmRelease, renderChart } from "./helm-release";
import { promiseOf, valueIfKnown, withPlainValues } from "../known-values";
import { deleteKubeconfigCopiesAtExit } from "./kubeconfig-copies";
import { KubernetesObject, retainedObject } from "./kubernetes-object";
import { Recreations } from "./recreations";
import { throwForUser } from "../user-error";

/** The workload keys of a stack's config (docs/workloads.md), and these. Values may be Outputs. */
export interface WorkloadsArgs extends Readonly<Omit<WorkloadsInput, "secrets">> {
  /** A kubeconfig as k3span or k3s writes it: one cluster, with its certificates embedded. */
  readonly kubeconfig: pulumi.Input<string>;
  /** Stays the same for the cluster's life, so that a new address or credential recreates nothing. */
  readonly clusterId: pulumi.Input<string>;
  /** Secrets to make, by name. */
  readonly secrets?: Readonly<Record<string, SecretArgs>> | undefined;
  /** What templates and hooks see as `cluster`. @default nothing */
  readonly cluster?: pulumi.Input<ClusterFacts> | undefined;
  /** Marks the objects that this set creates, and is one set's alone. @default the resource's name */
  readonly setName?: string | undefined;
  /** Where relative paths start. @default the current folder */
  readonly baseDir?: string | undefined;
}

/** What Cluster and the `k3span` command's own program add. */
export interface InternalWorkloadsArgs {
  /** The time limits of waits count from when this is known. @default at once */
  readonly nodesReady?: pulumi.Input<unknown>;
  /** The last update's `releases`. @default those that the set has noted in the cluster */
  readonly lastReleases?: readonly string[] | undefined;
  /** What k3s's `disable` is to list, if this update may change it. @default what the servers say */
  readonly disabledAddons?: readonly string[] | undefined;
  /** For `deploy-manifests`, which itself settles what becomes of shared objects. @default false */
  readonly isSet?: boolean | undefined;
  /** Whether a killed update may have applied objects, and saved none. @default false */
  readonly hasUnsavedObjects?: boolean | undefined;
  /** In the place of the workload keys, when they have been rendered already. */
  readonly rendered?: WorkloadSet | Promise<WorkloadSet> | undefined;
}

export type AllWorkloadsArgs = WithInternal<WorkloadsArgs, InternalWorkloadsArgs>;

export interface SecretArgs {
  /** @default "default" */
  readonly namespace?: string | readonly string[] | undefined;
  /** @default "Opaque" */
  readonly type?: string | undefined;
  /** Plain text, by key. */
  readonly data: Readonly<Record<string, pulumi.Input<string>>>;
}

interface Checked {
  readonly set: WorkloadSet;
  /** These two are absent before the cluster exists. */
  readonly api?: KubeApi;
  readonly found?: Inspection;
  /** Absent in a preview. */
  readonly rollout?: ApplyWaiter | undefined;
}

/** Applies folders, Helm releases and Secrets to a cluster, and prunes what leaves them. */
export class Workloads extends pulumi.ComponentResource {
  /** The ids of the objects and releases, once all are applied and ready. */
  readonly objects: pulumi.Output<string[]>;
  /** The ids of the Helm releases once all checks have passed, or else `lastReleases`. */
  readonly releases: pulumi.Output<string[]>;
  private readonly owner: string;
  private readonly provider: pulumi.ProviderResource;
  /** A set has none, since no one targets its updates. */
  private readonly recreations: Recreations | undefined;
  /** Whether a `destroy` deletes its objects one by one, with no check. */
  private readonly isDestroyUnguarded: boolean;

  constructor(name: string, given: WorkloadsArgs, opts?: pulumi.ComponentResourceOptions) {
    super(resourceTypes.workloads, name, {}, opts);
    const args = { ...given, ...(given as AllWorkloadsArgs)[internal] };
    this.owner = args.setName ?? name;
    const kubeconfig = valueIfKnown(args.kubeconfig);
    this.provider = workloadsProvider(name, args, this);
    this.recreations = args.isSet ? undefined : new Recreations(name, this);
    this.isDestroyUnguarded = !args.isSet && !opts?.deletedWith;

    const checked = this.check(args, kubeconfig).catch(throwForUser);
    this.releases = pulumi.output(
      checked.then(
        ({ set }) => set.steps.filter(isRelease).map(({ id }) => id),
        () => [...(args.lastReleases ?? [])],
      ),
    );
    this.objects = pulumi.output(
      checked.then(async (it) => {
        const held = await this.deleteAhead(it, args.hasUnsavedObjects).catch(throwForUser);
        const ids = await Promise.all(this.register(name, it, held));
        if (!args.isSet) await this.settleRemoved(name, it).catch(throwForUser);
        await it.rollout?.finish().catch(throwForUser);
        return ids;
      }),
    );
    this.registerOutputs({ count: this.objects.length });
  }

  private async check(
    args: WorkloadsArgs & InternalWorkloadsArgs,
    access: Promise<string | undefined>,
  ): Promise<Checked> {
    const rendered = await (args.rendered ?? render(args));
    const warn = (message: string): void => void pulumi.log.warn(message, this);
    rendered.notes.forEach(warn);
    const kubeconfig = await access;
    if (!kubeconfig) return { set: rendered };
    deleteKubeconfigCopiesAtExit(kubeconfig);

    const api = new KubeApi(kubeconfig);
    const set = await withInstalledVersions(api, rendered);
    const { lastReleases, disabledAddons } = args;
    const isDryRun = pulumi.runtime.isDryRun();
    const shared = {
      owner: this.owner,
      renderChart: (release: Release, apiVersions?: readonly string[]) =>
        renderChart(release, this.provider, apiVersions),
    };
    const found = await inspectObjects(api, set, {
      ...shared,
      isDryRun,
      lastReleases,
      disabledAddons,
      makesAllItNeeds: args.rendered !== undefined,
    });
    this.report(set, found);
    if (isDryRun) return { set, api, found };
    const nodesReady = promiseOf(args.nodesReady);
    const rollout = new ApplyWaiter(api, found, { ...shared, nodesReady, warn });
    await rollout.begin();
    return { set, api, found, rollout };
  }

  /** Tells what the engine's own plan does not show. */
  private report(
    { steps }: WorkloadSet,
    { warnings, liveObjects, upgrades, standings }: Inspection,
  ): void {
    const recreations = [...liveObjects].flatMap(([id, { recreateFor, live }]) => {
      if (!live || recreateFor.length === 0) return [];
      const orphans = leavesPodsRunning(live) && live.kind !== "StorageClass";
      const { wait } = steps.find((step) => step.id === id) ?? {};
      const fate = wait
        ? " Its pods run on until the new one is ready."
        : " With wait: false its pods stay; delete those that the new one does not take over.";
      return `${id} is recreated, since ${recreateFor.join(", ")} cannot change.${orphans ? fate : ""}`;
    });
    const interrupted = [...standings].flatMap(([id, { pending }]) =>
      pending.length > 0
        ? `${id} was left in progress by an update that did not end, and is applied anew.`
        : [],
    );
    for (const message of [...warnings, ...recreations, ...interrupted])
      void pulumi.log.warn(message, this);
    for (const changes of [...upgrades.values()].flatMap((it) => it.changes ?? [])) {
      const text = process.env[requestVariable]
        ? releaseChangesNote + JSON.stringify(changes)
        : releaseLines(changes).join("\n");
      if (text) void pulumi.log.info(text, this);
    }
  }

  /**
   * Clears the way for the deletions that the engine cannot make: of objects that a killed update
   * did not save, and of those to recreate. Gives the ids of the latter if this update leaves them out.
   */
  private async deleteAhead(
    { api, found, rollout }: Checked,
    hasUnsaved = false,
  ): Promise<string[]> {
    const recreated = [...(found?.liveObjects ?? [])].flatMap(([id, { recreateFor }]) =>
      recreateFor.length > 0 ? id : [],
    );
    const unsaved = hasUnsaved ? (found?.removed ?? []).filter((it) => !it.isKept) : [];
    const isMarkerNew =
      (await this.recreations?.begin({
        replaces: recreated.length > 0,
        waits: unsaved.length > 0,
      })) ?? true;
    const warn = (message: string): void => void pulumi.log.warn(message, this);
    if (!isMarkerNew) {
      for (const id of recreated) warn(`${id} stays as it is until an update without --target.`);
      return recreated;
    }
    for (const { id } of unsaved) warn(`${id} is deleted: only an update that was killed had it.`);
    if (api && rollout)
      await Promise.all(unsaved.map(({ live }) => api.delete(live, "Background")));
    return [];
  }

  /** Gives each step's id, once it is ready. */
  private register(
    prefix: string,
    { set, found, rollout }: Checked,
    held: readonly string[],
  ): Promise<string>[] {
    const { owner, provider } = this;
    const made = new Map<string, { resource: pulumi.Resource; ready: Promise<unknown> }>();
    // Pulumi prints each error that it has not seen, and many waits end in the same one.
    let failure: Promise<never> | undefined;
    const fail = (error: Error): Promise<never> =>
      (failure ??= Promise.reject(error).catch(throwForUser));
    return set.steps.map((step) => {
      const { id } = step;
      const needs = step.needs.flatMap((it) => made.get(it) ?? []);
      const isHeld = held.includes(id);
      const dependsOn = Promise.all(needs.map(({ ready }) => ready))
        .then(() => (isHeld ? undefined : rollout?.clear(step)))
        .then(() => needs.map(({ resource }) => resource), fail);
      const opts = { parent: this, provider, dependsOn, ...changeHooks(prefix, step, rollout) };
      const liveObject = found?.liveObjects.get(id) ?? {
        isOwned: isOwnedBy(owner, id, undefined),
        differs: true,
        recreateFor: [],
      };
      const recreations =
        liveObject.recreateFor.length > 0 && !isHeld ? this.recreations : undefined;
      const resource = isManifest(step)
        ? new KubernetesObject(
            prefix,
            { manifest: step, owner, liveObject, isHeld },
            {
              ...opts,
              ...(recreations ? { hooks: recreations.hooks } : {}),
              ...(this.outlivesDestroy(step, liveObject) ? { deletedWith: provider } : {}),
            },
          )
        : helmRelease(
            prefix,
            step,
            { isInterrupted: Boolean(found?.standings.get(id)?.pending.length) },
            opts,
          );
      const ready = promiseOf(resource.urn).then(async () => {
        // --exclude may name this object alone, and it has been deleted by now.
        if (isManifest(step) && recreations?.wasMade(objectResourceName(prefix, id)) === false)
          await rollout?.applyDirectly(step).catch(fail);
        await rollout?.ready(step).catch(fail);
      });
      made.set(id, { resource, ready });
      return ready.then(() => id);
    });
  }

  /** `pulumi destroy` runs no program that could look for others' objects, so it leaves what may hold some. */
  private outlivesDestroy({ object }: Manifest, { live }: LiveObject): boolean {
    const isShared = live !== undefined && appliers(live).some((name) => name !== this.owner);
    return this.isDestroyUnguarded && (isContainer(object) || isShared);
  }

  /** Since the state last heard of a leaving object, another set may have taken it up, or left it to this one. */
  private async settleRemoved(prefix: string, { api, found, rollout }: Checked): Promise<void> {
    const settling = (found?.removed ?? []).map(async (object) => {
      const { id, live, isKept, wasOwned, heir, settle } = object;
      const isLeftToUs = !isKept && !wasOwned;
      if (heir) void pulumi.log.warn(`${id} stays, since ${heir} holds it too.`, this);
      if (isLeftToUs) void pulumi.log.warn(`${id} is deleted: no other set holds it now.`, this);
      if (isKept && wasOwned) {
        const opts = { parent: this, provider: this.provider };
        await promiseOf(retainedObject(prefix, this.owner, object, opts).urn);
      }
      if (rollout) await (isLeftToUs ? api?.delete(live, "Background") : settle?.());
    });
    await Promise.all(settling);
  }
}

function changeHooks(
  prefix: string,
  step: Manifest | Release,
  rollout: ApplyWaiter | undefined,
): pulumi.ResourceOptions {
  if (!rollout?.needsHook(step)) return {};
  const hook = resourceHook(`${prefix}-change`, ({ oldInputs }) =>
    rollout.beforeChange(step, !oldInputs),
  );
  return { hooks: { beforeCreate: [hook], beforeUpdate: [hook] } };
}

async function render(args: WorkloadsArgs): Promise<WorkloadSet> {
  const { manifests, helm, secrets, allowDataLoss, baseDir = process.cwd() } = args;
  const given = await withPlainValues({ manifests, helm, secrets, allowDataLoss });
  const facts = args.cluster && (await factsOrDraft(args.cluster));
  return renderWorkloads(
    parse(workloadsSchema, given, "The config"),
    baseDir,
    facts && (() => facts),
  );
}
