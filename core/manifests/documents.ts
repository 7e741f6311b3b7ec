// Which YAML documents are Kubernetes objects.
import { z } from "zod";
import { isJsonObject, type JsonObject } from "../objects";
import { check } from "../spec/parse";
import type { Findings } from "./findings";
import type { KubeObject, SourcedObject } from "./object";

const texts = z.record(z.string(), z.string().nullable()).nullish();

const objectSchema = z.object({
  apiVersion: z.string().regex(/^([\w.-]+\/)?\w+$/, "is not of the form v1 or apps/v1"),
  kind: z.string().regex(/^[\w-]+$/, "is not the name of a kind"),
  metadata: z.object({
    name: z.string().regex(/^[^/%]+$/, "must not be empty, or hold / or %"),
    namespace: z.string().nullish(),
    labels: texts,
    annotations: texts,
  }),
});

/** The objects in one document: itself, or the items of a List. */
export function objectsIn(value: unknown, source: string, findings: Findings): SourcedObject[] {
  const fields: JsonObject = isJsonObject(value) ? value : {};
  const { apiVersion, kind, items } = fields;
  if (String(kind).endsWith("List") && (Array.isArray(items) || items === null)) {
    // The API's own typed lists leave these two out of their items.
    const implied = kind === "List" ? {} : { apiVersion, kind: String(kind).slice(0, -4) };
    return (items ?? []).flatMap((item: JsonObject) =>
      objectsIn({ metadata: undefined, ...implied, ...item }, source, findings),
    );
  }
  if (Array.isArray(value) && value.some((item) => isJsonObject(item) && "apiVersion" in item)) {
    findings.add(source, "is a bare list of objects; put them under the items of a kind: List");
    return [];
  }
  const isConfig = /^(kustomize|config)\.(config\.k8s|kubernetes)\.io\//.test(String(apiVersion));
  const hints = [apiVersion, kind, fields.metadata].filter((it) => it !== undefined);
  if (isGarbled(value)) {
    findings.add(
      source,
      "looks like a Kubernetes object, but does not read as one. See to what stands before its apiVersion: JSON has no comments, and YAML's start with #",
    );
    return [];
  }
  if (isConfig || hints.length < 2 || (kind === "Config" && hints.length < 3)) {
    findings.notes.push(`${source} was skipped: it is not a Kubernetes object.`);
    return [];
  }
  return isObject(value, source, findings) ? [{ object: value, source }] : [];
}

/** To YAML, an object after a stray line such as `// note` is one long text, or has one long key. */
function isGarbled(value: unknown): boolean {
  const texts = typeof value === "string" ? [value] : isJsonObject(value) ? Object.keys(value) : [];
  return texts.some((text) => /[\s{"]apiVersion\b/.test(text));
}

export function isObject(value: unknown, source: string, findings: Findings): value is KubeObject {
  const { problems = [] } = check(objectSchema, value);
  for (const { path, message } of problems) findings.add(source, `${path} ${message}`.trim());
  // A CRD may well describe a field of such a name.
  const directive = (value as JsonObject).kind !== "CustomResourceDefinition" && directiveIn(value);
  if (directive) {
    findings.add(
      source,
      `${directive} is a patch directive, which means nothing in a manifest. Write the field as it should be, or use the folder's patches`,
    );
  }
  return problems.length === 0 && !directive;
}

function directiveIn(value: unknown): string | undefined {
  if (!(value instanceof Object)) return undefined;
  for (const [key, item] of Object.entries(value)) {
    if (/^\$(patch$|retainKeys$|deleteFromPrimitiveList\/|setElementOrder\/)/.test(key)) return key;
    const below = directiveIn(item);
    if (below) return `${key}.${below}`;
  }
  return undefined;
}
