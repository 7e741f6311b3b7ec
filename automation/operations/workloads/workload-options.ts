// What `render` and `deploy-manifests` are to work on.
import path from "node:path";
import { K3spanError, problemsError } from "../../../core/errors";
import { Findings } from "../../../core/manifests/findings";
import { mergeValues } from "../../../core/values/secrets";
import { parseDocuments, type ParseOptions } from "../../../core/manifests/yaml";
import { resolveUserPath } from "../../../core/paths";
import {
  filterEntries,
  isJsonObject,
  type JsonObject,
  withoutUndefined,
} from "../../../core/objects";
import { parse } from "../../../core/spec/parse";
import {
  type ManifestFolder,
  manifestFolderSchema,
  valuePaths,
  workloadKeys,
  type WorkloadsInput,
  workloadsSchema,
  type WorkloadsSpec,
} from "../../../core/spec/workload-schemas";
import { readText } from "../../../core/text-file";

/** A folder with the keys of an entry of `manifests`, and the workload keys of a stack file. */
export interface WorkloadOptions
  extends Readonly<Omit<ManifestFolder, "path" | "name">>, Readonly<WorkloadsInput> {
  /** The folder that the keys of a `manifests` entry apply to. */
  readonly folder?: string | undefined;
  /** A YAML or JSON file of `manifests`, `helm` and `secrets`. Its paths start at its own folder. */
  readonly config?: string | undefined;
  /** YAML or JSON files, merged in order under `values`. */
  readonly valuesFiles?: readonly string[] | undefined;
  /** The same under `secretValues`. */
  readonly secretValuesFiles?: readonly string[] | undefined;
  /** A YAML or JSON file with a list of patches, applied before `patches`. */
  readonly patchesFile?: string | undefined;
}

/** These may stand without a folder, and then go for every folder and release. */
const waitKeys = ["wait", "timeout"];

export function workloadsOf(options: WorkloadOptions): { spec: WorkloadsSpec; baseDir: string } {
  const given = withoutUndefined(options) as JsonObject;
  const pick = (keys: readonly string[]): JsonObject =>
    filterEntries(given, (_, key) => keys.includes(key));
  const fromFile = options.config === undefined ? {} : readMap(options.config, valuePaths);
  const spec = parse(workloadsSchema, { ...fromFile, ...pick(workloadKeys) }, "The config");
  const own = withoutUndefined({
    ...pick(Object.keys(manifestFolderSchema.in.shape).filter((key) => key !== "name")),
    values: layered(options.valuesFiles, options.values),
    secretValues: layered(options.secretValuesFiles, options.secretValues),
    patches: options.patchesFile
      ? [readFile(options.patchesFile), options.patches ?? []].flat()
      : options.patches,
    hooks: options.hooks && absolute(options.hooks),
  });
  const stray = Object.keys(own).find((key) => !waitKeys.includes(key));
  if (options.folder === undefined && (stray ?? Object.keys(spec).length === 0)) {
    const problem = stray
      ? `${stray} is for a folder; give one`
      : "Give a folder, or a config file";
    throw new K3spanError("invalid-input", `${problem}.`);
  }

  const folder = { ...own, path: absolute(options.folder ?? "") };
  const { wait, timeout, ...rest } = parse(manifestFolderSchema, folder, "The folder's options");
  const waiting = withoutUndefined({ wait, timeout });
  const manifests = [...(spec.manifests ?? []), ...(options.folder === undefined ? [] : [rest])];
  const helm = Object.entries(spec.helm ?? {}).map(
    ([name, it]) => [name, { ...it, ...waiting }] as const,
  );
  return {
    spec: {
      ...spec,
      manifests: manifests.map((it) => ({ ...it, ...waiting })),
      helm: Object.fromEntries(helm),
    },
    baseDir: options.config ? path.dirname(absolute(options.config)) : process.cwd(),
  };
}

function absolute(typed: string): string {
  return resolveUserPath(process.cwd(), typed);
}

function layered(
  files: readonly string[] = [],
  own: JsonObject | undefined,
): JsonObject | undefined {
  return files.length > 0
    ? [...files.map((file) => readMap(file)), own ?? {}].reduce(mergeValues)
    : own;
}

/** @param paths where it has values; by default it is all values */
function readMap(file: string, paths?: RegExp): JsonObject {
  const value = readFile(file, { values: { file, paths } }) ?? {};
  if (isJsonObject(value)) return value;
  throw new K3spanError("invalid-input", `${file}: expected keys with values.`);
}

function readFile(file: string, options?: ParseOptions): unknown {
  const findings = new Findings();
  const [first, second] = parseDocuments(
    findings.attempt(file, () => readText(absolute(file))) ?? "",
    options,
  );
  if (first?.error) findings.add(`${file}:${first.line}`, first.error);
  if (second) findings.add(`${file}:${second.line}`, "expected one document, and here is another");
  if (findings.problems.length === 0) return first?.value;
  throw problemsError("invalid-input", "A file cannot be read", findings.problems);
}
