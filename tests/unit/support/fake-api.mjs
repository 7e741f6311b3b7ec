import { groupKind } from "../../../dist/core/manifests/object.js";

const clusterWide = /^(Namespace|Node|PersistentVolume$|Custom|Cluster|APIService|StorageClass)/;
const builtIn = ["ConfigMap", "Namespace", "PersistentVolumeClaim", "Secret"];

/** Answers as `KubeApi` would for a cluster with these objects, and with their kinds alone. */
export function fakeApi(given) {
  const objects = given
    .map((it) => (typeof it === "string" ? JSON.parse(it) : it))
    .map((it) => ({ ...it, metadata: { uid: `uid-${it.metadata.name}`, ...it.metadata } }));
  const kinds = [...builtIn.map((kind) => ({ apiVersion: "v1", kind })), ...objects];
  const resourcesIn = async (version) =>
    kinds
      .filter(({ apiVersion }) => apiVersion === version)
      .map(({ kind }) => ({
        kind,
        namespaced: !clusterWide.test(kind),
        verbs: ["list", "delete"],
      }));
  const ofKind = (kind) => objects.filter((it) => groupKind(it) === groupKind(kind));
  const home = ({ kind, metadata }) =>
    clusterWide.test(kind) ? "" : (metadata.namespace ?? "default");
  const services = [...new Set(kinds.map(({ apiVersion }) => apiVersion))].map((apiVersion) => {
    const [version, group] = apiVersion.split("/").reverse();
    return { spec: { group, version } };
  });
  const get = async (wanted) =>
    ofKind(wanted).find(
      (it) => it.metadata.name === wanted.metadata.name && home(it) === home(wanted),
    );
  return {
    resourcesIn,
    resourceOf: async ({ apiVersion, kind }) =>
      (await resourcesIn(apiVersion)).find((it) => it.kind === kind),
    get,
    list: async (kind, { namespace } = {}) =>
      kind.kind === "APIService"
        ? services
        : ofKind(kind).filter((it) => !namespace || home(it) === namespace),
    // Enough for the inventory, which is replaced whole.
    apply: async (object) =>
      void Object.assign((await get(object)) ?? objects[objects.push({}) - 1], object),
    forgetKinds: () => undefined,
    refusal: async () => undefined,
    schemas: async () => undefined,
  };
}
