import * as pulumi from "@pulumi/pulumi";
import type { RemovedObject } from "../../core/kube/removed-objects";
import { asApplied, lastIdOf } from "../../core/kube/ownership";
import { fieldsToHold } from "../../core/kube/recreate";
import type { LiveObject } from "../../core/kube/live-object";
import { bare, groupKind, groupOf, isBeingDeleted } from "../../core/manifests/object";
import { mapFields } from "../../core/manifests/secret-fields";
import { type Manifest, stepOf } from "../../core/manifests/workload-set";
import { objectResourceName } from "../../core/state/names";
import { unknownText } from "../sdk-internals";

const usualVersions = ["v1", "v2", "v3"].flatMap((major) =>
  ["", "alpha1", "alpha2", "alpha3", "beta1", "beta2", "beta3"].map((stage) => major + stage),
);

export interface KubernetesObjectArgs {
  readonly manifest: Manifest;
  /** The name of its set. */
  readonly owner: string;
  readonly liveObject: LiveObject;
  /** Whether this update leaves it as it is. */
  readonly isHeld?: boolean;
}

/** One object of any kind, named by its identity. One that its set did not make is never deleted. */
export class KubernetesObject extends pulumi.CustomResource {
  constructor(prefix: string, args: KubernetesObjectArgs, opts: pulumi.CustomResourceOptions) {
    const { manifest, owner, liveObject, isHeld } = args;
    const { isOwned, isServed, live, recreateFor, firstPatch } = liveObject;
    const object = asApplied(manifest, owner, isOwned);
    const ofSecret = groupKind(object) === "Secret" ? [["data"], ["stringData"]] : [];
    const secretFields = [...ofSecret, ...manifest.secretFields];
    // By the time that the provider acts, the object is not there to be updated.
    const isGone = recreateFor.length > 0 || (isServed && (!live || isBeingDeleted(live)));
    // With an unknown, a preview does not try the manifest out against the object as it still is.
    if ((recreateFor.length > 0 || firstPatch) && pulumi.runtime.isDryRun())
      object.metadata.annotations = {
        ...object.metadata.annotations,
        "k3span.io/uid": unknownText,
      };
    super(
      typeOf(manifest),
      objectResourceName(prefix, manifest.id),
      mapFields(object, secretFields, pulumi.secret),
      {
        ...opts,
        retainOnDelete: !isOwned,
        // The API repeats values elsewhere: stringData in data, and a whole object in kubectl's annotation.
        additionalSecretOutputs: [
          ...new Set(secretFields.flatMap(([field]) => [String(field), "metadata"])),
        ],
        ...(isGone && !isHeld
          ? { replaceOnChanges: ["*"], deleteBeforeReplace: true }
          : { ignoreChanges: isHeld ? ["*"] : fieldsToHold(object) }),
        aliases: formerNames(prefix, args),
        customTimeouts: { delete: `${manifest.timeout}s` },
      },
    );
  }
}

/**
 * Pulumi deletes a resource that a program leaves out by what the state last said of it. So an
 * object that is to outlive its place in the set is registered once more, untouched and retained.
 */
export function retainedObject(
  prefix: string,
  owner: string,
  { id, live }: RemovedObject,
  opts: pulumi.CustomResourceOptions,
): KubernetesObject {
  const manifest = {
    ...stepOf(""),
    ...{ id, object: bare(live), source: "", secretFields: [], validate: false },
  };
  const liveObject = { isOwned: false, live, differs: false, recreateFor: [] };
  return new KubernetesObject(prefix, { manifest, owner, liveObject, isHeld: true }, opts);
}

function typeOf({ object }: Manifest, version = object.apiVersion.split("/").pop()): string {
  return `kubernetes:${groupOf(object) || "core"}/${version}:${object.kind}`;
}

/** Under a new URN, Pulumi would apply the object and then delete it as its own predecessor. */
function formerNames(
  prefix: string,
  { manifest, liveObject }: KubernetesObjectArgs,
): pulumi.Alias[] {
  const versions = groupOf(manifest.object) ? usualVersions : [];
  const types = versions.map((it) => typeOf(manifest, it)).filter((it) => it !== typeOf(manifest));
  const lastId = lastIdOf(liveObject.live) ?? manifest.id;
  return [
    ...types.map((type) => ({ type })),
    ...(lastId === manifest.id ? [] : [{ name: objectResourceName(prefix, lastId) }]),
  ];
}
