// Every object of a cluster or of a Namespace, whatever its kind.
import { fieldOf } from "../objects";
import { groupKind, type Kind, type KubeObject, objectId } from "../manifests/object";
import type { KubeApi } from "./api";

export interface Contents {
  /** Their metadata alone. */
  readonly objects: readonly KubeObject[];
  /** The kinds that could not be listed, as when a CRD's conversion webhook is down. */
  readonly unlisted: readonly string[];
}

export function idOf(live: KubeObject): string {
  return objectId(groupKind(live), live.metadata.namespace, live.metadata.name);
}

export async function everythingIn(api: KubeApi, namespace?: string): Promise<Contents> {
  const kinds = (await deletableKinds(api)).filter(
    ({ kind, namespaced }) => kind !== "Event" && (namespaced || !namespace),
  );
  return objectsOfKinds(api, kinds, namespace);
}

export async function objectsOfKinds(
  api: KubeApi,
  kinds: readonly Kind[],
  namespace?: string,
): Promise<Contents> {
  const unlisted: string[] = [];
  const lists = kinds.map(({ apiVersion, kind }) =>
    api.list({ apiVersion, kind }, { namespace, brief: true }).catch(() => {
      unlisted.push(groupKind({ apiVersion, kind }));
      return [];
    }),
  );
  return { objects: (await Promise.all(lists)).flat(), unlisted };
}

/** In one version each. An aggregated API that is down is left out: it would answer nothing. */
async function deletableKinds(api: KubeApi): Promise<(Kind & { namespaced: boolean })[]> {
  const services = await api.list({ apiVersion: "apiregistration.k8s.io/v1", kind: "APIService" });
  const answers = (service: KubeObject): boolean =>
    !fieldOf(service, "spec", "service") ||
    fieldOf(service, "status", "conditions", 0, "status") === "True";
  const lists = services.filter(answers).map(async ({ spec }) => {
    const apiVersion = [fieldOf(spec, "group"), fieldOf(spec, "version")].filter(Boolean).join("/");
    return (await api.resourcesIn(apiVersion))
      .filter(({ verbs }) => verbs.includes("list") && verbs.includes("delete"))
      .map(({ kind, namespaced }) => ({ apiVersion, kind, namespaced }));
  });
  const kinds = (await Promise.all(lists)).flat();
  return [...new Map(kinds.map((kind) => [groupKind(kind), kind])).values()];
}
