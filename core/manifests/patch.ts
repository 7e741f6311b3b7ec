import { applyPatch, JsonPatchError, type Operation } from "fast-json-patch";
import { apply as applyMergePatch } from "json-merge-patch";
import picomatch from "picomatch";
import type { Patch } from "../spec/workload-schemas";
import type { Findings } from "./findings";
import { groupOf, type KubeObject, type SourcedObject } from "./object";

/** Changes the objects in place. A patch that selects nothing is a problem: it is likely a slip. */
export function applyPatches(
  objects: readonly SourcedObject[],
  patches: readonly Patch[],
  configPath: string,
  findings: Findings,
): void {
  for (const [index, { target, ...change }] of patches.entries()) {
    const name = `${configPath}.patches.${index}`;
    const selected = objects.filter(({ object }) => selects(target, object));
    if (selected.length === 0) findings.add(name, "its target matches no object of the folder");
    for (const { object, source } of selected) {
      // A copy for each object, which would otherwise share what the patch adds.
      const { merge, json } = structuredClone(change);
      try {
        if (merge) applyMergePatch(object, merge);
        else applyPatch(object, json as Operation[], true);
      } catch (error) {
        if (!(error instanceof JsonPatchError)) throw error;
        // The rest of its message is the whole object.
        const [reason] = error.message.split("\n");
        const { op, path } = error.operation as Operation;
        findings.add(source, `${name} cannot ${op} ${path}: ${reason}`);
      }
    }
  }
}

function selects(target: Patch["target"], object: KubeObject): boolean {
  const { kind = object.kind, group = groupOf(object), labels = {} } = target;
  const { name, namespace, labels: own } = object.metadata ?? {};
  const matches = (glob = "*", text = ""): boolean => picomatch.isMatch(text, glob);
  return (
    kind.toLowerCase() === object.kind?.toLowerCase() &&
    group === groupOf(object) &&
    matches(target.name, name) &&
    matches(target.namespace, namespace || "default") &&
    Object.entries(labels).every(([key, value]) => own?.[key] === value)
  );
}
