import { applyPatch, JsonPatchError, type Operation } from "fast-json-patch";
import { apply as applyMergePatch } from "json-merge-patch";
import picomatch from "picomatch";
import type { Patch } from "../spec/workload-schemas";
import type { Findings } from "./findings";
import { groupOf, type KubeObject, type SourcedObject } from "./object";

type Target = Patch["target"];

/** Changes the objects in place. A patch that selects nothing is a problem: it is likely a slip. */
export function applyPatches(
  objects: readonly SourcedObject[],
  patches: readonly Patch[],
  configPath: string,
  findings: Findings,
): void {
  if (patches.length === 0) return;
  const index = new ObjectIndex(objects);
  for (const [position, { target, ...change }] of patches.entries()) {
    const name = `${configPath}.patches.${position}`;
    const selected = index.candidatesFor(target).filter(selector(target));
    if (selected.length === 0) findings.add(name, "its target matches no object of the folder");
    for (const sourced of selected) {
      // A copy for each object, which would otherwise share what the patch adds.
      const { merge, json } = structuredClone(change);
      try {
        if (merge) applyMergePatch(sourced.object, merge);
        else applyPatch(sourced.object, json as Operation[], true);
      } catch (error) {
        if (!(error instanceof JsonPatchError)) throw error;
        // The rest of its message is the whole object.
        const [reason] = error.message.split("\n");
        const { op, path } = error.operation as Operation;
        findings.add(sourced.source, `${name} cannot ${op} ${path}: ${reason}`);
      }
      // A later patch may select it by what this one has changed.
      index.add(sourced);
    }
  }
}

function selector({
  kind,
  group,
  labels = {},
  ...globs
}: Target): (sourced: SourcedObject) => boolean {
  const [isName, isNamespace] = [picomatch(globs.name ?? "*"), picomatch(globs.namespace ?? "*")];
  return ({ object }) => {
    const { name = "", namespace, labels: own } = object.metadata ?? {};
    return (
      (kind === undefined || kind.toLowerCase() === object.kind?.toLowerCase()) &&
      (group === undefined || group === groupOf(object)) &&
      isName(name) &&
      isNamespace(namespace || "default") &&
      Object.entries(labels).every(([key, value]) => own?.[key] === value)
    );
  };
}

/** Finds the few objects that a target can mean, so that many patches need not each try them all. */
class ObjectIndex {
  private readonly byTrait = new Map<string, Set<SourcedObject>>();

  constructor(private readonly objects: readonly SourcedObject[]) {
    for (const sourced of objects) this.add(sourced);
  }

  add(sourced: SourcedObject): void {
    for (const trait of traitsOf(sourced.object))
      this.byTrait.set(trait, (this.byTrait.get(trait) ?? new Set<SourcedObject>()).add(sourced));
  }

  candidatesFor({ kind, name = "", namespace = "", labels = {} }: Target): SourcedObject[] {
    const isLiteral = (glob: string): boolean => /^[\w.:-]+$/.test(glob);
    // Of a glob such as web-*, the words before its first wildcard.
    const [start] = /^[\w.:-]+-(?=[\w.:-]*[*?][\w.:*?-]*$)/.exec(name) ?? [];
    const traits = [
      kind && `kind ${kind.toLowerCase()}`,
      isLiteral(name) ? `name ${name}` : start && `start ${start}`,
      isLiteral(namespace) && `namespace ${namespace}`,
      ...Object.entries(labels).map(([key, value]) => `label ${key}=${value}`),
    ];
    const sets = traits.flatMap((trait) =>
      trait ? [this.byTrait.get(trait) ?? new Set<SourcedObject>()] : [],
    );
    return [...(sets.sort((a, b) => a.size - b.size)[0] ?? this.objects)];
  }
}

function traitsOf({ kind, metadata }: KubeObject): string[] {
  const { namespace, labels } = metadata ?? {};
  const name = String(metadata?.name);
  return [
    `kind ${String(kind).toLowerCase()}`,
    `name ${name}`,
    ...[...name.matchAll(/-/g)].map(({ index }) => `start ${name.slice(0, index + 1)}`),
    `namespace ${namespace || "default"}`,
    ...Object.entries(labels ?? {}).map(([key, value]) => `label ${key}=${value}`),
  ];
}
