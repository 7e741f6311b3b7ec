import type { StepEventMetadata } from "@pulumi/pulumi/automation";
import { type Change, changeOfStep, grouped, type ObjectChanges } from "./changes";
import { type FieldChange, fieldChanges } from "./field-changes";

/** Gathers the steps of one update on Kubernetes objects. */
export class ObjectLog {
  private readonly objectChanges = new Map<string, Change>();
  private readonly sameObjects = new Set<string>();
  private readonly recreated = new Set<string>();
  private readonly fields = new Map<string, FieldChange[]>();

  get changes(): ObjectChanges {
    const changes = grouped(this.objectChanges);
    return {
      ...changes,
      unchanged: [...this.sameObjects].filter((id) => !changes.changed.includes(id)).sort(),
      recreated: [...this.recreated].sort(),
      fields: Object.fromEntries(changes.changed.map((id) => [id, this.fields.get(id) ?? []])),
    };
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
