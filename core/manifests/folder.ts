// One folder through the pipeline: read, then patch and transform.
import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../objects";
import type { FolderSpec } from "../spec/workload-schemas";
import { isObject } from "./documents";
import type { ClusterFacts } from "./facts";
import { Findings } from "./findings";
import { type Hooks, loadHooks, transform } from "./hooks";
import { clusterWideAmong, type KubeObject, type SourcedObject } from "./object";
import { applyPatches } from "./patch";
import { valuesForHooks } from "./plain-values";
import { FolderReader, type RenderContext } from "./read";
import { secretFields, withOtherSecrets } from "./secret-fields";
import { revealSecrets, secretsOf } from "../values/secrets";
import type { FieldPath } from "./workload-set";

export interface FolderJob {
  /** With absolute paths. */
  readonly folder: FolderSpec;
  /** Where the config has it. */
  readonly configPath: string;
  readonly facts: () => ClusterFacts;
  readonly usedElsewhere: readonly string[];
}

export interface ShapedFolder {
  readonly objects: readonly (SourcedObject & { readonly secretFields: FieldPath[] })[];
  readonly hooks: Hooks;
  readonly context: RenderContext;
  readonly unread: FolderReader["unread"];
}

export function shapeFolder(job: FolderJob, findings: Findings): ShapedFolder {
  const { folder } = job;
  const file = folder.hooks;
  const hooks = (file && findings.attempt(file, () => loadHooks(file))) || {};
  const { objects, ...rest } = shape(job, revealSecrets(folder), hooks, findings);
  if (secretsOf(folder).length === 0)
    return { objects: objects.map((it) => ({ ...it, secretFields: [] })), hooks, ...rest };

  const trial = new Findings();
  const others = shape(job, withOtherSecrets(folder), hooks, trial).objects;
  const isComparable = trial.problems.length === 0 && others.length === objects.length;
  const traced = objects.map(({ object, source, file }, index) => {
    const other = isComparable ? others[index]?.object : undefined;
    if (other && !isDeepStrictEqual(openParts(object), openParts(other))) {
      findings.add(
        source,
        "a secret value is in the object's name, namespace or kind, or in a Secret's metadata, where it cannot stay secret",
      );
    }
    return { object, source, file, secretFields: secretFields(object, other) };
  });
  return { objects: traced, hooks, ...rest };
}

/** What Pulumi's state shows whatever is asked of it. */
function openParts({ apiVersion, kind, metadata, type }: KubeObject): unknown[] {
  const { name, namespace } = metadata;
  return [apiVersion, kind, name, namespace, ...(kind === "Secret" ? [metadata, type] : [])];
}

function shape(
  { configPath, facts, usedElsewhere }: FolderJob,
  folder: FolderSpec,
  hooks: Hooks,
  findings: Findings,
): Pick<ShapedFolder, "context" | "unread"> & { objects: readonly SourcedObject[] } {
  const contextWith = (values: JsonObject): RenderContext => ({
    values,
    get cluster(): ClusterFacts {
      return facts();
    },
  });
  const { values = {} } = folder;
  const context = contextWith(valuesForHooks(values));
  const known = findings.problems.length;
  const isSound = (): boolean => findings.problems.length === known;
  const reader = new FolderReader(folder, contextWith(values), findings);
  const read = reader.read(usedElsewhere);
  const { unread } = reader;
  if (!isSound()) return { objects: read, context, unread };
  if (folder.namespace) putInNamespace(read, folder.namespace);
  applyPatches(read, folder.patches ?? [], configPath, findings);
  const objects = transform(read, hooks, context, findings).filter(
    ({ object, source }) => !(folder.patches ?? folder.hooks) || isObject(object, source, findings),
  );
  // It would prune all that the folder had.
  if (objects.length === 0 && isSound())
    findings.add(folder.path, "holds no Kubernetes object in a .yaml, .yml, .json or .j2 file");
  return { objects, context, unread };
}

function putInNamespace(objects: readonly SourcedObject[], namespace: string): void {
  const isClusterWide = clusterWideAmong(objects.map(({ object }) => object));
  for (const { object } of objects) {
    if (!isClusterWide(object)) object.metadata.namespace ||= namespace;
  }
}
