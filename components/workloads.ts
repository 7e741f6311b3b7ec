import type * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { ClusterFacts } from "../core/manifests/facts";
import { KubeApi } from "../core/manifests/live/api";
import { isOwnedBy } from "../core/manifests/live/ownership";
import { leavesPodsRunning } from "../core/manifests/live/recreate";
import { Rollout } from "../core/manifests/live/rollout";
import { type Survey, survey } from "../core/manifests/live/survey";
import { renderWorkloads } from "../core/manifests/render";
import { isManifest, isRelease, type WorkloadSet } from "../core/manifests/workload-set";
import { parse } from "../core/spec/parse";
import { type WorkloadsInput, workloadsSchema } from "../core/spec/workload-schemas";
import { resourceTypes } from "../core/stack/names";
import { helmRelease } from "./helm-release";
import { promiseOf, unknownText, valueIfKnown, withPlainValues } from "./known-values";
import { KubernetesObject } from "./kubernetes-object";
import { throwForUser } from "./user-error";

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
  /** The time limits of waits count from when this is known. @default at once */
  readonly nodesReady?: pulumi.Input<unknown>;
  /** The last update's `releases`, so that uninstalling one with data needs consent. */
  readonly lastReleases?: readonly string[] | undefined;
  /** In the place of the workload keys, when they have been rendered already. */
  readonly rendered?: WorkloadSet | Promise<WorkloadSet> | undefined;
}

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
  readonly found?: Survey;
  /** Absent in a preview. */
  readonly rollout?: Rollout | undefined;
}

/** Applies folders, Helm releases and Secrets to a cluster, and prunes what leaves them. */
export class Workloads extends pulumi.ComponentResource {
  /** The ids of the objects and releases, once all are applied and ready. */
  readonly objects: pulumi.Output<string[]>;
  /** The ids of the Helm releases once all checks have passed, or else `lastReleases`. */
  readonly releases: pulumi.Output<string[]>;
  private readonly owner: string;

  constructor(name: string, args: WorkloadsArgs, opts?: pulumi.ComponentResourceOptions) {
    super(resourceTypes.workloads, name, {}, opts);
    this.owner = args.setName ?? name;
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only stacks with workloads pay for loading it
    const { Provider } = require("@pulumi/kubernetes/provider") as typeof kubernetes;
    const kubeconfig = valueIfKnown(args.kubeconfig);
    const provider = new Provider(
      name,
      {
        // Without its dependencies, which would keep a request from removing the server that gave it.
        kubeconfig: pulumi.secret(kubeconfig.then((value) => value ?? unknownText)),
        clusterIdentifier: args.clusterId,
        // Objects that exist are changed in place, as kubectl would.
        upsertExistingObjects: true,
        enableConfigMapMutable: true,
        enableSecretMutable: true,
      },
      { parent: this },
    );

    const checked = this.check(args, kubeconfig).catch(throwForUser);
    this.releases = pulumi.output(
      checked.then(
        ({ set }) => set.steps.filter(isRelease).map(({ id }) => id),
        () => [...(args.lastReleases ?? [])],
      ),
    );
    this.objects = pulumi.output(
      checked.then((it) => Promise.all(this.register(name, it, provider))),
    );
    this.registerOutputs({ count: this.objects.length });
  }

  private async check(args: WorkloadsArgs, access: Promise<string | undefined>): Promise<Checked> {
    const set = await (args.rendered ?? render(args));
    const { owner } = this;
    const warn = (message: string): void => void pulumi.log.warn(message, this);
    set.notes.forEach(warn);
    const kubeconfig = await access;
    if (!kubeconfig) return { set };

    const api = new KubeApi(kubeconfig);
    const found = await survey(api, set, owner, args.lastReleases);
    for (const [id, { recreateFor, live }] of found.standings) {
      if (!live || recreateFor.length === 0) continue;
      const orphans = leavesPodsRunning(live) && live.kind !== "StorageClass";
      warn(
        `${id} is recreated, since ${recreateFor.join(", ")} cannot change.` +
          (orphans ? " Its pods stay; delete those that the new one does not take over." : ""),
      );
    }
    if (pulumi.runtime.isDryRun()) return { set, found };
    const nodesReady = promiseOf(args.nodesReady);
    return { set, found, rollout: new Rollout(api, found, { owner, nodesReady, warn }) };
  }

  /** Gives each step's id, once it is ready. */
  private register(
    prefix: string,
    { set, found, rollout }: Checked,
    provider: pulumi.ProviderResource,
  ): Promise<string>[] {
    const { owner } = this;
    const made = new Map<string, { resource: pulumi.Resource; ready: Promise<unknown> }>();
    // Pulumi prints each error that it has not seen, and many waits end in the same one.
    let failure: Promise<never> | undefined;
    const fail = (error: Error): Promise<never> =>
      (failure ??= Promise.reject(error).catch(throwForUser));
    return set.steps.map((step) => {
      const { id } = step;
      const needs = step.needs.flatMap((it) => made.get(it) ?? []);
      const dependsOn = Promise.all(needs.map(({ ready }) => ready))
        .then(() => (isManifest(step) ? rollout?.clear(step) : undefined))
        .then(() => needs.map(({ resource }) => resource), fail);
      const opts = { parent: this, provider, dependsOn };
      const standing = found?.standings.get(id) ?? {
        isOwned: isOwnedBy(owner, id, undefined),
        differs: true,
        recreateFor: [],
      };
      const resource = isManifest(step)
        ? new KubernetesObject(prefix, { manifest: step, owner, standing }, opts)
        : helmRelease(prefix, step, opts);
      const ready = promiseOf(resource.urn).then(() => rollout?.ready(step).catch(fail));
      made.set(id, { resource, ready });
      return ready.then(() => id);
    });
  }
}

async function render(args: WorkloadsArgs): Promise<WorkloadSet> {
  const { manifests, helm, secrets, allowDataLoss, baseDir = process.cwd() } = args;
  const given = await withPlainValues({ manifests, helm, secrets, allowDataLoss });
  const facts = await valueIfKnown(args.cluster);
  return renderWorkloads(
    parse(workloadsSchema, given, "The config"),
    baseDir,
    facts && (() => facts),
  );
}
