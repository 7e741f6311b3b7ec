// The fields that a step changes, from the engine's event.
import type { StepEventMetadata } from "@pulumi/pulumi/automation";
import type { FieldChange } from "../../core/manifests/release-changes";

export type { FieldChange };

const masked = "[secret]";

export function fieldChanges({ detailedDiff, old, new: wanted }: StepEventMetadata): FieldChange[] {
  return Object.keys(detailedDiff ?? {})
    .filter((path) => !path.includes("k3span.io/"))
    .sort()
    .map((path) => {
      const [was, after] = [old?.inputs, wanted?.inputs].map((it) => valueAt(it, path));
      // The outputs know of an edit by hand, but hide more than the inputs do.
      const live = valueAt(old?.outputs, path);
      const before = live === masked ? was : (live ?? was);
      // A value that has only now become a secret was one before, too.
      return { path, before: after === masked && before !== undefined ? masked : before, after };
    });
}

function valueAt(root: unknown, path: string): unknown {
  const keys = [...path.matchAll(/\[("(?:\\.|[^"])*"|\d+)\]|([^.[]+)/g)].map(
    ([, quoted, plain]) => plain ?? (JSON.parse(quoted ?? "") as string | number),
  );
  const value = keys.reduce<unknown>(
    (holder, key) =>
      isSealed(holder) ? holder : (holder as Record<string, unknown> | null)?.[key],
    root,
  );
  return value === undefined
    ? undefined
    : JSON.parse(JSON.stringify(value, (_, it: unknown) => (isSealed(it) ? masked : it)));
}

/** In an event, a secret stands as its ciphertext or as the word for it. */
function isSealed(value: unknown): boolean {
  return value === masked || (value instanceof Object && "ciphertext" in value);
}
