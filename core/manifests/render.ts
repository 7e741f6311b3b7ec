// The pipeline: a spec's workloads in, the final objects and releases out. It asks no cluster.
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { problemsError } from "../errors";
import { resolveUserPath } from "../paths";
import { mapValues } from "../objects";
import type { FolderSpec, WorkloadsSpec } from "../spec/workload-schemas";
import type { ClusterFacts } from "./facts";
import { Findings } from "./findings";
import { shapeFolder } from "./folder";
import { validate } from "./hooks";
import { limits } from "./limits";
import { identifier, type KubeObject } from "./object";
import { inApplyOrder } from "./order";
import { releaseOf } from "./releases";
import { withConfigDigests } from "./restart-on-change";
import { maskSecretsOf, secretKey } from "../values/secrets";
import { type Manifest, stepOf, type WorkloadSet } from "./workload-set";

type Draft = Omit<Manifest, "id">;

/**
 * Throws one error that lists every problem.
 * @param facts called only if a template or a hook reads `cluster`
 */
export function renderWorkloads(
  spec: WorkloadsSpec,
  baseDir: string,
  facts: () => ClusterFacts = noCluster,
): WorkloadSet {
  const findings = new Findings();
  const releases = Object.entries(spec.helm ?? {}).map(([name, release]) =>
    releaseOf(name, release, baseDir, findings),
  );
  const folders = (spec.manifests ?? []).map((folder) => withAbsolutePaths(folder, baseDir));
  const usedElsewhere = [
    ...releases.flatMap(({ chart, valuesFiles = [] }) => [chart, ...valuesFiles]),
    ...folders.flatMap(({ hooks }) => hooks ?? []),
  ];
  const shaped = folders.map((folder, index) => ({
    folder,
    ...shapeFolder({ folder, configPath: `manifests.${index}`, facts, usedElsewhere }, findings),
  }));
  const drafts = shaped.flatMap(({ folder, objects }) => {
    const step = stepOf(nameOf(folder), folder);
    return objects.map((object) => ({ ...step, ...object, validate: folder.validate ?? true }));
  });
  const listed = withoutRepeats([...drafts, ...configuredSecrets(spec)], findings);
  const manifests = [...listed, ...requestedNamespaces(spec, listed, findings)];
  if (manifests.length > limits.objects)
    findings.add("manifests", `${manifests.length} objects are more than ${limits.objects}`);

  const refuseIfUnsound = (): void => {
    if (findings.problems.length === 0) return;
    const masked = findings.problems.map((it) => ({
      ...it,
      message: maskSecretsOf(spec, it.message),
    }));
    throw problemsError("invalid-input", "The workloads are not valid", masked);
  };
  // Validators would only complain of what could not be read.
  refuseIfUnsound();
  for (const { folder, hooks, context } of shaped)
    validate(manifests, folder.hooks ?? "", hooks, context, findings);
  const restarting = new Set(folders.filter((it) => it.restartOnChange).map(nameOf));
  const steps = inApplyOrder(withConfigDigests(manifests, restarting), releases, findings);
  refuseIfUnsound();
  const unread = shaped.flatMap(({ folder, unread }) =>
    unread.map((file) => ({ ...file, group: nameOf(folder) })),
  );
  return { steps, notes: findings.notes, unread, allowDataLoss: spec.allowDataLoss ?? false };
}

function nameOf(folder: FolderSpec): string {
  return folder.name ?? path.basename(folder.path);
}

function noCluster(): never {
  throw new Error("cluster is undefined, since no cluster is named");
}

function withAbsolutePaths(folder: FolderSpec, baseDir: string): FolderSpec {
  const hooks = folder.hooks && resolveUserPath(baseDir, folder.hooks);
  return { ...folder, path: resolveUserPath(baseDir, folder.path), hooks };
}

function fromConfig(source: string, object: KubeObject): Draft {
  return { ...stepOf(""), source, object, secretFields: [], validate: true };
}

function configuredSecrets({ secrets = {} }: WorkloadsSpec): Draft[] {
  return Object.entries(secrets).flatMap(([name, secret]) => {
    const { namespace: namespaces = ["default"], type = "Opaque" } = secret;
    const data = mapValues(secret.data, (it) => Buffer.from(it[secretKey]).toString("base64"));
    return namespaces.map((namespace) => {
      const object = {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name, namespace },
        type,
        data,
      };
      return { ...fromConfig(`secrets.${name}`, object), secretFields: [["data"]] };
    });
  });
}

/** Those that `createNamespace` asks for and no folder has. */
function requestedNamespaces(
  { manifests = [], helm = {} }: WorkloadsSpec,
  listed: readonly Manifest[],
  findings: Findings,
): Manifest[] {
  const askers = [
    ...manifests.map((folder, index) => [`manifests.${index}`, folder] as const),
    ...Object.entries(helm).map(([name, release]) => [`helm.${name}`, release] as const),
  ].filter(([, { createNamespace }]) => createNamespace);
  const drafts = askers.flatMap(([source, { namespace: name }]) => {
    if (name)
      return fromConfig(source, { apiVersion: "v1", kind: "Namespace", metadata: { name } });
    findings.add(`${source}.createNamespace`, "needs a namespace");
    return [];
  });
  return withoutRepeats(drafts, findings).filter(({ id }) => !listed.some((it) => it.id === id));
}

function withoutRepeats(drafts: readonly Draft[], findings: Findings): Manifest[] {
  const idOf = identifier(drafts.map(({ object }) => object));
  // Equal ids mean one namespace, whether it is named or not.
  const content = ({ metadata: { namespace, ...metadata }, ...rest }: KubeObject): unknown => [
    metadata,
    rest,
  ];
  const byId = new Map<string, Manifest>();
  for (const draft of drafts) {
    const id = idOf(draft.object);
    const first = byId.get(id);
    if (!first) byId.set(id, { ...draft, id });
    else if (isDeepStrictEqual(content(first.object), content(draft.object)))
      byId.set(id, { ...first, secretFields: [...first.secretFields, ...draft.secretFields] });
    else findings.add(draft.source, `${id} is also in ${first.source}, with other content`);
  }
  return [...byId.values()];
}
