// What Helm has stored of a release.
import { gunzipSync } from "node:zlib";
import { fieldOf, type JsonObject } from "../objects";
import { bare, isBeingDeleted, type KubeObject } from "../manifests/object";
import { isRelease, type WorkloadSet } from "../manifests/workload-set";
import { parseDocuments } from "../manifests/yaml";
import type { KubeApi } from "./api";

export interface HelmRecord {
  readonly namespace: string;
  readonly info: { readonly status: string; readonly description?: string };
  readonly chart: { readonly metadata: { readonly name: string; readonly version: string } };
  /** The values that it was given. */
  readonly config?: JsonObject;
  /** Its objects as YAML, without hooks and without those of `crds/`. */
  readonly manifest?: string;
}

export const resourcePolicy = "helm.sh/resource-policy";

/** The Secrets in which Helm keeps a release's revisions, without their data. The newest is first. */
export async function helmRevisions(api: KubeApi, id: string): Promise<KubeObject[]> {
  const [name, namespace = "default"] = id.split("/").slice(1).reverse();
  const secrets = await api.list(
    { apiVersion: "v1", kind: "Secret" },
    { namespace, labelSelector: `owner=helm,name=${name}`, brief: true },
  );
  const version = ({ metadata }: KubeObject): number => Number(metadata.labels?.version);
  return secrets.toSorted((a, b) => version(b) - version(a));
}

/**
 * Undefined when the release is not installed.
 * @param revision an upgrade starts from the `deployed` one, and an uninstall from the `latest`
 */
export async function helmRecordOf(
  api: KubeApi,
  id: string,
  revision: "deployed" | "latest",
): Promise<HelmRecord | undefined> {
  const newestFirst = await helmRevisions(api, id);
  const chosen =
    newestFirst.find((it) => revision === "latest" || it.metadata.labels?.status === "deployed") ??
    newestFirst[0];
  const stored = chosen && fieldOf<string>(await api.get(chosen), "data", "release");
  if (!stored) return undefined;
  return JSON.parse(gunzipSync(Buffer.from(atob(stored), "base64")).toString()) as HelmRecord;
}

/** A release without a `version` keeps the one that it has, or any update could bring a newer chart. */
export async function withInstalledVersions(api: KubeApi, set: WorkloadSet): Promise<WorkloadSet> {
  const steps = set.steps.map(async (step) => {
    if (!isRelease(step) || step.version || step.chartDigest) return step;
    const { name, version } = (await helmRecordOf(api, step.id, "latest"))?.chart.metadata ?? {};
    // A URL, a tag or a digest names a version itself.
    return step.chart.split("/").pop() === name ? { ...step, version } : step;
  });
  return { ...set, steps: await Promise.all(steps) };
}

export function objectsInRecord(
  api: KubeApi,
  { manifest = "", namespace }: HelmRecord,
): Promise<KubeObject[]> {
  const documents = parseDocuments(manifest, { isLenient: true }).map(({ value }) => value);
  return asInstalled(api, documents, namespace);
}

/** A chart's objects, out of their lists, and each in the namespace that Kubernetes has it in. */
export function asInstalled(
  api: KubeApi,
  documents: readonly unknown[],
  namespace: string,
): Promise<KubeObject[]> {
  const objects = documents
    .flatMap((document) => fieldOf<unknown[]>(document, "items") ?? document)
    .filter((it): it is KubeObject => !!fieldOf(it, "apiVersion") && !!fieldOf(it, "metadata"))
    .map(async (object) => {
      const { namespaced = true } = (await api.resourceOf(object)) ?? {};
      const home = namespaced ? object.metadata.namespace || namespace : undefined;
      return { ...object, metadata: { ...object.metadata, namespace: home } };
    });
  return Promise.all(objects);
}

export async function liveObjects(
  api: KubeApi,
  objects: readonly KubeObject[],
): Promise<KubeObject[]> {
  const found = await Promise.all(objects.map((object) => api.get(bare(object))));
  return found.flatMap((live) => (live && !isBeingDeleted(live) ? live : []));
}

/** The live objects that uninstalling a release deletes. Only a `keep` in its own manifest counts. */
export async function uninstalledWith(api: KubeApi, id: string): Promise<KubeObject[]> {
  const record = await helmRecordOf(api, id, "latest");
  const objects = record ? await objectsInRecord(api, record) : [];
  return liveObjects(
    api,
    objects.filter(({ metadata }) => metadata.annotations?.[resourcePolicy] !== "keep"),
  );
}
