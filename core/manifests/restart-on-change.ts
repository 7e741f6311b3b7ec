// `restartOnChange`: a workload's pods carry a digest of the ConfigMaps and Secrets that they name.
import { scryptSync } from "node:crypto";
import {
  digest,
  fieldOf,
  isJsonObject,
  type JsonObject,
  shortDigest,
  sortedEntries,
} from "../objects";
import { groupKind, type KubeObject, objectId } from "./object";
import type { Manifest } from "./workload-set";

const annotation = "k3span.io/config-digest";
const rollingKinds = ["DaemonSet.apps", "Deployment.apps", "StatefulSet.apps"];

/** The keys by which a pod's spec names one, each with its kind. */
const references = new Map([
  ...["configMap", "configMapRef", "configMapKeyRef"].map((key) => [key, "ConfigMap"] as const),
  ...["secret", "secretRef", "secretKeyRef"].map((key) => [key, "Secret"] as const),
]);

/** @param groups the folders that ask for it */
export function withConfigDigests(
  manifests: readonly Manifest[],
  groups: ReadonlySet<string>,
): Manifest[] {
  const byId = new Map(manifests.map((it) => [it.id, it]));
  const digests = new Map<Manifest, string>();
  const digestOf = (config: Manifest): string => {
    if (!digests.has(config)) digests.set(config, contentDigest(config));
    return digests.get(config) as string;
  };

  return manifests.map((manifest) => {
    const { group, object, secretFields } = manifest;
    if (!groups.has(group) || !rollingKinds.includes(groupKind(object))) return manifest;
    const named = namedIn(fieldOf(object, "spec", "template", "spec"), object.metadata.namespace);
    const configs = [...new Set(named)].sort().flatMap((id) => byId.get(id) ?? []);
    if (configs.length === 0) return manifest;
    const path = ["spec", "template", "metadata", "annotations", annotation];
    return {
      ...manifest,
      object: withField(object, path, shortDigest(configs.map(digestOf).join())) as KubeObject,
      secretFields: configs.some(isSecret) ? [...secretFields, path] : secretFields,
    };
  });
}

function namedIn(value: unknown, namespace: string | undefined): string[] {
  if (!(value instanceof Object)) return [];
  return Object.entries(value).flatMap(([key, item]: [string, unknown]) => {
    const kind = references.get(key);
    const name = fieldOf<string>(item, "name") ?? fieldOf<string>(item, "secretName");
    return kind && name ? objectId(kind, namespace, name) : namedIn(item, namespace);
  });
}

function isSecret({ object, secretFields }: Manifest): boolean {
  return object.kind === "Secret" || secretFields.length > 0;
}

/** Whoever may list pods sees it, so that of a secret is slow to guess from. */
function contentDigest(config: Manifest): string {
  const parts = ["data", "binaryData", "stringData"].map((key) => config.object[key]);
  const content = JSON.stringify(
    parts.map((part) => sortedEntries(isJsonObject(part) ? part : {})),
  );
  return isSecret(config) ? scryptSync(content, config.id, 16).toString("hex") : digest(content);
}

function withField(holder: unknown, [key, ...below]: readonly string[], value: string): unknown {
  if (key === undefined) return value;
  return { ...(holder as JsonObject), [key]: withField(fieldOf(holder, key), below, value) };
}
