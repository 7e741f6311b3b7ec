// Folders in, objects out.
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { messageOf, type Problem, problemsError } from "../errors";
import { resolveUserPath } from "../paths";
import { check } from "../spec/parse";
import type { ManifestFolder } from "../spec/schema";
import { findManifestFiles } from "./find";
import { identifier, type KubeObject, type Manifest } from "./object";
import { parseDocuments } from "./yaml";

const objectSchema = z.object({
  apiVersion: z.string().min(1),
  kind: z.string().min(1),
  metadata: z.object({ name: z.string().min(1), namespace: z.string().nullish() }),
});

export interface ManifestSet {
  readonly manifests: readonly Manifest[];
  /** What was skipped, and why. */
  readonly notes: readonly string[];
}

interface Findings {
  readonly objects: Omit<Manifest, "id">[];
  readonly problems: Problem[];
  readonly notes: string[];
}

/** Throws one error that lists every problem. A folder without objects is one: it would prune all. */
export function readManifests(folders: readonly ManifestFolder[], baseDir: string): ManifestSet {
  const findings: Findings = { objects: [], problems: [], notes: [] };
  for (const { path, wait = true } of folders) {
    const folder = resolveUserPath(baseDir, path);
    const before = findings.objects.length + findings.problems.length;
    try {
      for (const file of findManifestFiles(folder)) readFile(file, wait, findings);
    } catch (error) {
      findings.problems.push({ path: folder, message: messageOf(error) });
    }
    if (findings.objects.length + findings.problems.length === before) {
      findings.problems.push({
        path: folder,
        message: "holds no Kubernetes object in a .yaml, .yml or .json file",
      });
    }
  }
  const manifests = withoutRepeats(findings);
  if (findings.problems.length > 0) {
    throw problemsError("invalid-input", "The manifests are not valid", findings.problems);
  }
  return { manifests, notes: findings.notes };
}

function readFile(file: string, wait: boolean, findings: Findings): void {
  function take(value: unknown, source: string): void {
    const { apiVersion, kind, items } = (value ?? {}) as Record<string, unknown>;
    if (String(kind).endsWith("List") && (Array.isArray(items) || items === null)) {
      // The API's own typed lists leave these two out of their items.
      const implied = kind === "List" ? {} : { apiVersion, kind: String(kind).slice(0, -4) };
      for (const item of items ?? []) take({ ...implied, ...(item as object) }, source);
    } else if (String(apiVersion).startsWith("kustomize.config.k8s.io/")) {
      findings.notes.push(
        `${source} was skipped: k3span applies the files as they are, without Kustomize.`,
      );
    } else if (kind === undefined && !(apiVersion && "metadata" in (value as object))) {
      findings.notes.push(`${source} was skipped: it is not a Kubernetes object.`);
    } else {
      const { problems = [] } = check(objectSchema, value);
      for (const { path, message } of problems) {
        findings.problems.push({ path: source, message: `${path} ${message}` });
      }
      if (problems.length === 0)
        findings.objects.push({ object: value as KubeObject, source, wait });
    }
  }

  const bytes = readFileSync(file);
  if (!isUtf8(bytes)) {
    findings.problems.push({ path: file, message: "is not UTF-8 text; save it as UTF-8" });
    return;
  }
  for (const { line, value, error } of parseDocuments(new TextDecoder().decode(bytes))) {
    if (error) findings.problems.push({ path: `${file}:${line}`, message: error });
    else if (value !== null) take(value, `${file}:${line}`);
  }
}

function withoutRepeats({ objects, problems }: Findings): Manifest[] {
  const idOf = identifier(objects.map(({ object }) => object));
  const byId = new Map<string, Manifest>();
  for (const found of objects) {
    const id = idOf(found.object);
    const first = byId.get(id);
    if (!first) byId.set(id, { ...found, id });
    else if (!isDeepStrictEqual(first.object, found.object)) {
      problems.push({
        path: found.source,
        message: `${id} is also in ${first.source}, with other content`,
      });
    }
  }
  return [...byId.values()];
}
