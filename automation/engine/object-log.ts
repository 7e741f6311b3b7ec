import type { StepEventMetadata } from "@pulumi/pulumi/automation";
import { type ReleaseChanges, releaseChangesNote } from "../../core/manifests/release-changes";
import { type Change, changeOfStep, grouped, type ObjectChanges } from "./changes";
import { type FieldChange, fieldChanges } from "./field-changes";

/** Gathers the steps of one update on Kubernetes objects. */
export class ObjectLog {
  private readonly objectChanges = new Map<string, Change>();
  private readonly sameObjects = new Set<string>();
  private readonly recreated = new Set<string>();
  private readonly fields = new Map<string, FieldChange[]>();
  private readonly releases: ReleaseChanges[] = [];

  get changes(): ObjectChanges {
    const [all, fields] = [new Map(this.objectChanges), new Map(this.fields)];
    // The engine has the last word on whether a release is upgraded.
    for (const upgrade of this.releases.filter((it) => all.get(it.release) === "changed")) {
      for (const id of upgrade.created) all.set(id, "created");
      for (const id of upgrade.deleted) all.set(id, "deleted");
      for (const [id, changed] of Object.entries(upgrade.fields)) {
        all.set(id, "changed");
        fields.set(id, changed);
      }
    }
    const changes = grouped(all);
    return {
      ...changes,
      unchanged: [...this.sameObjects].filter((id) => !changes.changed.includes(id)).sort(),
      recreated: [...this.recreated].sort(),
      fields: Object.fromEntries(changes.changed.map((id) => [id, fields.get(id) ?? []])),
    };
  }

  /** Takes what the program says of a release's objects, which are no resources of the engine's. */
  onNote(text: string): void {
    if (!text.startsWith(releaseChangesNote)) return;
    try {
      this.releases.push(JSON.parse(text.slice(releaseChangesNote.length)) as ReleaseChanges);
    } catch {
      // The engine has masked a secret that looks like a piece of JSON.
    }
  }

  onStep(id: string, step: StepEventMetadata): void {
    const change = changeOfStep[step.op];
    const isKept =
      change === "deleted" && (step.old as { retainOnDelete?: boolean }).retainOnDelete;
    if (step.op === "same") this.sameObjects.add(id);
    if (step.op === "replace") this.recreated.add(id);
    if (change && !isKept) this.objectChanges.set(id, change);
    if (step.op !== "refresh" && step.detailedDiff && !this.fields.get(id)?.length)
      this.fields.set(id, fieldChanges(step));
  }
}
