import type * as kubernetes from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Manifest } from "../core/manifests/object";
import { inApplyOrder } from "../core/manifests/order";
import { foreignObjects, isBuiltIn } from "../core/manifests/ownership";
import { type ManifestSet, readManifests } from "../core/manifests/read";
import type { ManifestFolder } from "../core/spec/schema";
import { resourceTypes } from "../core/stack/names";
import { KubernetesObject } from "./kubernetes-object";
import { forUser, throwForUser } from "./user-error";

export interface WorkloadsArgs {
  /** A kubeconfig as k3span or k3s writes it: one cluster, with its certificates embedded. */
  readonly kubeconfig: pulumi.Input<string>;
  /** Stays the same for the cluster's life, so that a new address or credential recreates nothing. */
  readonly clusterId: pulumi.Input<string>;
  /** The folders to apply, or their objects when they have been read already. */
  readonly manifests: readonly ManifestFolder[] | ManifestSet;
  /** Marks the objects that this set creates, the only ones that it prunes. @default the resource's name */
  readonly setName?: string | undefined;
  /** Where relative paths start. @default the current folder */
  readonly baseDir?: string | undefined;
}

/** What the SDK itself passes for a value that a preview does not know. */
const unknownText = (pulumi as unknown as { unknown: string }).unknown;

/** Applies manifest folders to a cluster, and prunes the objects that leave them. */
export class Workloads extends pulumi.ComponentResource {
  /** The ids of the objects, once all are applied. */
  readonly objects: pulumi.Output<string[]>;

  constructor(name: string, args: WorkloadsArgs, opts?: pulumi.ComponentResourceOptions) {
    const given = args.manifests;
    const { manifests, notes } =
      "notes" in given ? given : forUser(() => readManifests(given, args.baseDir ?? process.cwd()));
    super(resourceTypes.workloads, name, {}, opts);
    for (const note of notes) void pulumi.log.warn(note, this);

    // eslint-disable-next-line @typescript-eslint/no-require-imports -- only stacks with workloads pay for loading it
    const { Provider } = require("@pulumi/kubernetes/provider") as typeof kubernetes;
    const known = valueIfKnown(args.kubeconfig);
    const provider = new Provider(
      name,
      {
        // Without its dependencies, which would keep a request from removing the server that gave it.
        kubeconfig: pulumi.secret(known.then((value) => value ?? unknownText)),
        clusterIdentifier: args.clusterId,
        // Objects that exist are changed in place, as kubectl would.
        upsertExistingObjects: true,
        enableConfigMapMutable: true,
        enableSecretMutable: true,
      },
      { parent: this },
    );

    const owner = args.setName ?? name;
    const created = known
      .then((kubeconfig) =>
        kubeconfig ? foreignObjects(manifests, owner, kubeconfig) : new Set<string>(),
      )
      .then((foreign) =>
        this.register(name, manifests, provider, (id) =>
          foreign.has(id) || isBuiltIn(id) ? undefined : owner,
        ),
      )
      .catch(throwForUser);
    this.objects = pulumi.output(created);
    this.registerOutputs({ count: this.objects.length });
  }

  private register(
    prefix: string,
    manifests: readonly Manifest[],
    provider: pulumi.ProviderResource,
    ownerOf: (id: string) => string | undefined,
  ): pulumi.Output<string>[] {
    const resources = new Map<string, KubernetesObject>();
    for (const manifest of inApplyOrder(manifests)) {
      const dependsOn = manifest.needs.flatMap((id) => resources.get(id) ?? []);
      const opts = { parent: this, provider, dependsOn };
      resources.set(
        manifest.id,
        new KubernetesObject(prefix, manifest, ownerOf(manifest.id), opts),
      );
    }
    return [...resources].map(([id, resource]) => resource.urn.apply(() => id));
  }
}

/** `apply` is skipped when a preview does not know a value, and the objects would seem deleted. */
function valueIfKnown(input: pulumi.Input<string>): Promise<string | undefined> {
  type ApplyAlways = (use: (value: unknown) => void, runWithUnknowns: true) => unknown;
  const output = pulumi.output(input);
  return new Promise((resolve) => {
    (output.apply as ApplyAlways).call(
      output,
      (value) => resolve(typeof value === "string" ? value : undefined),
      true,
    );
  });
}
