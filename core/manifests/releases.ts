// Helm releases, as the config gives them.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { resolveUserPath } from "../paths";
import { filterEntries, isJsonObject, mapValues, type JsonObject } from "../objects";
import type { ReleaseSpec } from "../spec/workload-schemas";
import { readText } from "../text-file";
import type { Findings } from "./findings";
import { objectId } from "./object";
import { valuesForHelm } from "./plain-values";
import { mergeValues, revealSecrets } from "../values/secrets";
import { type Release, stepOf } from "./workload-set";
import { parseDocuments } from "./yaml";

export function releaseId(name: string, namespace: string | undefined): string {
  return objectId("HelmRelease", namespace, name);
}

export function isReleaseId(id: string): boolean {
  return id.startsWith("HelmRelease/");
}

export function releaseOf(
  name: string,
  { createNamespace, namespace = "default", ...spec }: ReleaseSpec,
  baseDir: string,
  findings: Findings,
): Release {
  const isLocal = !spec.repo && !/^(oci|https?):\/\//.test(spec.chart);
  const chart = isLocal ? resolveUserPath(baseDir, spec.chart) : spec.chart;
  const valuesFiles = spec.valuesFiles?.map((file) => resolveUserPath(baseDir, file));
  const refuse = (message: string): void => findings.add(`helm.${name}`, message);
  for (const file of valuesFiles ?? []) {
    const text = findings.attempt(file, () => readText(file)) ?? "";
    for (const { line, value, error } of parseDocuments(text, { values: { file } })) {
      if (error) findings.add(`${file}:${line}`, error);
      else if (isJsonObject(value)) valuesForHelm(value, refuse);
    }
  }
  return {
    ...spec,
    ...stepOf(name, spec),
    id: releaseId(name, namespace),
    name,
    namespace,
    chart,
    valuesFiles,
    values: spec.values && valuesForHelm(spec.values, refuse),
    chartDigest: isLocal
      ? findings.attempt(`helm.${name}.chart`, () => digestOf(chart))
      : undefined,
  };
}

/** The values that Helm gets, with their secrets in the clear. */
export function valuesOf({ valuesFiles = [], values = {} }: Release): JsonObject {
  const ofFiles = valuesFiles
    .map((file) => parseDocuments(readText(file))[0]?.value)
    .filter(isJsonObject);
  // Pulumi drops these on the way.
  const withoutNulls = (tree: JsonObject): JsonObject =>
    mapValues(
      filterEntries(tree, (value) => value != null),
      (value) => (isJsonObject(value) ? withoutNulls(value) : value),
    );
  return [...ofFiles, withoutNulls(revealSecrets(values))].reduce(mergeValues);
}

/** It makes an edit to a local chart a change of the release. */
export function descriptionOf({ chartDigest }: Release): string | undefined {
  return chartDigest && `Local chart ${chartDigest}`;
}

function digestOf(chart: string): string {
  const isArchive = statSync(chart, { throwIfNoEntry: false })?.isFile();
  if (!isArchive && !existsSync(path.join(chart, "Chart.yaml")))
    throw new Error(`there is no chart at ${chart}. For one in a repository, give repo too`);
  const names = isArchive ? [""] : readdirSync(chart, { recursive: true, encoding: "utf8" });
  const hash = createHash("sha256");
  for (const name of names.filter((it) => !/(^|\/)\./.test(it)).sort()) {
    const file = path.join(chart, name);
    if (statSync(file).isFile()) hash.update(`${name}\0`).update(readFileSync(file));
  }
  return hash.digest("hex").slice(0, 16);
}
