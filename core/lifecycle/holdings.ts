// What nodes hold that would be lost with their disks: local volumes, and pods that nothing makes again.
import { type Problem, problemsError } from "../errors";
import { listObjects } from "../host/query";
import { hasConsent } from "../kube/data-loss";
import { objectId } from "../manifests/object";
import type { Consent } from "../state/request";
import type { RemoteShell } from "../host/runner";

export interface LocalVolume {
  /** Its claim's, or its own once the claim has been deleted. */
  readonly id: string;
  readonly node: string;
}

export interface Holdings {
  readonly volumes: LocalVolume[];
  /** By node, as `namespace/name`. */
  readonly unmanagedPods: Record<string, string[]>;
}

interface Requirement {
  readonly operator: string;
  readonly values?: readonly string[];
}

export interface PersistentVolume {
  readonly metadata: { readonly name: string };
  readonly spec: {
    readonly claimRef?: { readonly namespace: string; readonly name: string };
    readonly persistentVolumeReclaimPolicy?: string;
    readonly nodeAffinity?: {
      readonly required?: {
        readonly nodeSelectorTerms: readonly {
          readonly matchExpressions?: readonly Requirement[];
          readonly matchFields?: readonly Requirement[];
        }[];
      };
    };
  };
  readonly status?: { readonly phase?: string };
}

export interface Pod {
  readonly metadata: {
    readonly namespace: string;
    readonly name: string;
    readonly ownerReferences?: readonly { readonly controller?: boolean }[];
  };
  readonly spec: { readonly nodeName?: string };
  readonly status: { readonly phase?: string };
}

/** Above this, one list of all pods is quicker than one for each node. */
const fewNodes = 5;

export async function holdingsOf(server: RemoteShell, nodes: readonly string[]): Promise<Holdings> {
  const podQueries =
    nodes.length > fewNodes
      ? ["pods -A"]
      : nodes.map((node) => `pods -A --field-selector spec.nodeName=${node}`);
  const [volumes, ...pods] = await listObjects<[PersistentVolume[], ...Pod[][]]>(server, [
    "persistentvolumes",
    ...podQueries,
  ]);
  return {
    volumes: localVolumes(volumes, nodes),
    unmanagedPods: unmanagedPods(pods.flat(), nodes),
  };
}

/** The volumes with data that only `nodes` can reach. Drivers name the node under keys of their own. */
export function localVolumes(
  volumes: readonly PersistentVolume[],
  nodes: readonly string[],
): LocalVolume[] {
  const namesOnlyThose = ({ operator, values = [] }: Requirement): boolean =>
    operator === "In" && values.length > 0 && values.every((value) => nodes.includes(value));

  return volumes.flatMap(({ metadata, spec, status }) => {
    const isRetained =
      status?.phase === "Released" && spec.persistentVolumeReclaimPolicy === "Retain";
    const claim = status?.phase === "Bound" ? spec.claimRef : undefined;
    const homes = (spec.nodeAffinity?.required?.nodeSelectorTerms ?? []).map(
      ({ matchExpressions = [], matchFields = [] }) =>
        [...matchExpressions, ...matchFields].find(namesOnlyThose)?.values?.[0],
    );
    const [node] = homes;
    if (!(claim || isRetained) || !node || homes.includes(undefined)) return [];
    const id = claim
      ? objectId("PersistentVolumeClaim", claim.namespace, claim.name)
      : objectId("PersistentVolume", undefined, metadata.name);
    return { id, node };
  });
}

export function unmanagedPods(
  pods: readonly Pod[],
  nodes: readonly string[],
): Holdings["unmanagedPods"] {
  const found: Holdings["unmanagedPods"] = {};
  for (const { metadata, spec, status } of pods) {
    const { nodeName = "" } = spec;
    const isManaged = metadata.ownerReferences?.some(({ controller }) => controller);
    const hasEnded = status.phase === "Succeeded" || status.phase === "Failed";
    if (nodes.includes(nodeName) && !isManaged && !hasEnded)
      (found[nodeName] ??= []).push(`${metadata.namespace}/${metadata.name}`);
  }
  return found;
}

/** Throws unless every volume has consent. Gives what to tell the user of the rest. */
export function acceptLosses({ volumes, unmanagedPods }: Holdings, consent: Consent): string[] {
  const refused: Problem[] = volumes
    .filter(({ id }) => !hasConsent(consent, id))
    .map(({ id, node }) => ({ path: id, message: `has its only copy on node ${node}` }));
  if (refused.length > 0) {
    const heading =
      "This would lose data. Move it off these nodes or, if it may go, list these ids under allowDataLoss or add --allow-data-loss";
    throw problemsError("refused", heading, refused);
  }
  return [
    ...volumes.map(({ id, node }) => `node ${node}: the data of ${id} goes with it.`),
    ...Object.entries(unmanagedPods).map(
      ([node, pods]) =>
        `node ${node}: these pods have no controller, and end with it: ${pods.join(", ")}.`,
    ),
  ];
}
