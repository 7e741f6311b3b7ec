// What Kubernetes deletes along with an object, though it was not leaving itself.
import type { Problem } from "../errors";
import { fieldOf } from "../objects";
import { crdKind, groupKind, groupOf, isBeingDeleted, type KubeObject } from "../manifests/object";
import { releaseId } from "../manifests/releases";
import type { KubeApi } from "./api";
import { type Contents, everythingIn, idOf, objectsOfKinds } from "./contents";
import { appliers, installerOf, ownerOf } from "./ownership";

/** All that one update deletes on purpose. */
export interface Removal {
  readonly objects: readonly KubeObject[];
  /** The ids of the Helm releases that are uninstalled. */
  readonly releases: readonly string[];
}

interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
}

/** Kubernetes and controllers make these by themselves, and they hold nothing of anyone's. */
const incidental =
  /^(?:ServiceAccount\/.*\/default|ConfigMap\/.*\/kube-root-ca\.crt|(?:Endpoints|Lease\.coordination\.k8s\.io)\/.*)$/;

export function isContainer(object: KubeObject): boolean {
  return ["Namespace", crdKind].includes(groupKind(object));
}

/** The objects of others, and those that are meant to stay, in a Namespace or of a CRD's kind. */
export async function bystandersOf(
  api: KubeApi,
  container: KubeObject,
  removal: Removal,
): Promise<Problem[]> {
  if (!isContainer(container)) return [];
  const { objects, unlisted } = await contentsOf(api, container);
  const uidsOf = (all: readonly KubeObject[]): Set<unknown> =>
    new Set(all.map(({ metadata }) => metadata.uid));
  const [leaving, inside] = [uidsOf(removal.objects), uidsOf(objects)];
  // Its owner is named in its place, if that is anyone else's.
  const followsOwner = (live: KubeObject): boolean =>
    ownersOf(live).some(
      (owner) =>
        leaving.has(owner.uid) ||
        inside.has(owner.uid) ||
        (container.kind !== "Namespace" && groupOf(owner) === groupOf(live)),
    );
  const message = `would be deleted with ${idOf(container)}`;
  return [
    ...objects
      .filter((live) => !leaving.has(live.metadata.uid) && !isBeingDeleted(live))
      .filter((live) => !followsOwner(live) && !isByproduct(live, removal))
      .map((live) => ({ path: idOf(live), message: `${whose(live)}, and ${message}` })),
    ...unlisted.map((path) => ({ path, message: `cannot be listed, and any of them ${message}` })),
  ];
}

async function contentsOf(api: KubeApi, container: KubeObject): Promise<Contents> {
  if (container.kind === "Namespace") return everythingIn(api, container.metadata.name);
  const spec = (await api.get(container))?.spec;
  const versions = fieldOf<{ name: string; served: boolean }[]>(spec, "versions") ?? [];
  const kinds = versions
    .filter(({ served }) => served)
    .map(({ name }) => ({
      apiVersion: `${fieldOf<string>(spec, "group")}/${name}`,
      kind: fieldOf<string>(spec, "names", "kind") ?? "",
    }));
  return objectsOfKinds(api, kinds.slice(0, 1));
}

/** Whether it came of what is leaving, or of the Namespace itself, without an owner reference. */
function isByproduct(live: KubeObject, { objects, releases }: Removal): boolean {
  const { name, namespace, labels = {}, annotations = {} } = live.metadata;
  if (live.kind === "PersistentVolumeClaim") {
    const withoutOrdinal = name.replace(/-\d+$/, "/");
    return objects.some(
      ({ kind, metadata }) =>
        kind === "StatefulSet" &&
        metadata.namespace === namespace &&
        withoutOrdinal.endsWith(`-${metadata.name}/`),
    );
  }
  const isReleaseRecord =
    labels.owner === "helm" && releases.includes(releaseId(labels.name ?? "", namespace));
  const isHook = releases.length > 0 && "helm.sh/hook" in annotations;
  return isReleaseRecord || isHook || incidental.test(idOf(live));
}

function whose(live: KubeObject): string {
  const sets = new Set([ownerOf(live), ...appliers(live), installerOf(live)].filter(Boolean));
  return sets.size > 0 ? `is held by ${[...sets].join(" and ")}` : "was made by someone else";
}

/** The claims that go with a leaving owner, as a database operator's go with its custom resource. */
export async function dependentClaims(api: KubeApi, { objects }: Removal): Promise<Problem[]> {
  if (objects.length === 0) return [];
  const leaving = new Map(objects.map((live) => [live.metadata.uid, live]));
  const seen = new Map<string, Promise<KubeObject | undefined>>();

  async function leavingOwner(live: KubeObject, depth: number): Promise<KubeObject | undefined> {
    // A pod's ephemeral volume is meant to go with it.
    const owners = ownersOf(live).filter(({ kind }) => kind !== "Pod" && depth < 8);
    const roots = owners.map(async ({ apiVersion, kind, name, uid }) => {
      if (leaving.has(uid)) return leaving.get(uid);
      const metadata = { name, namespace: live.metadata.namespace };
      if (!seen.has(uid)) seen.set(uid, api.get({ apiVersion, kind, metadata }));
      const owner = await seen.get(uid);
      return owner && leavingOwner(owner, depth + 1);
    });
    return (await Promise.all(roots)).find(Boolean);
  }

  const claims = await api.list(
    { apiVersion: "v1", kind: "PersistentVolumeClaim" },
    { brief: true },
  );
  const losses = claims.map(async (claim) => {
    const owner = !isBeingDeleted(claim) && (await leavingOwner(claim, 0));
    return owner ? { path: idOf(claim), message: `would be deleted with ${idOf(owner)}` } : [];
  });
  return (await Promise.all(losses)).flat();
}

function ownersOf({ metadata }: KubeObject): readonly OwnerReference[] {
  return (metadata.ownerReferences ?? []) as OwnerReference[];
}
