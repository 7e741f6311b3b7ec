// What a user's own program exports, for the `k3span` command to read its cluster by. A stored format.
import { z } from "zod";
import { K3spanError } from "../errors";
import type { ClusterOutputs } from "./outputs";

/** The name of the stack's output. */
export const exportName = "k3span";
const format = 1;

export interface ExportedRecord {
  /** The Cluster's URN without its stack and project, which a rename would change. */
  readonly resource: string;
  readonly outputs: ClusterOutputs;
  /** As `encodeRecord` gives it. */
  readonly record: string;
}

const storedSchema = z.object({
  format: z.literal(format),
  resource: z.string(),
  outputs: z.custom<ClusterOutputs>((it) => it instanceof Object),
  record: z.string(),
});

export function withinStack(urn: string): string {
  return urn.split("::").slice(2).join("::");
}

export function encodeExport(exported: ExportedRecord): string {
  return JSON.stringify({ format, ...exported });
}

export function decodeExport(output: unknown, stack: string): ExportedRecord {
  const advice = `Add "export const ${exportName} = cluster.record" to its program, and run "pulumi up".`;
  if (output === undefined)
    throw new K3spanError("not-found", `Stack ${stack} exports no cluster. ${advice}`);
  try {
    return storedSchema.parse(JSON.parse(output as string));
  } catch {
    // JSON's own error would quote a secret.
    throw new K3spanError(
      "invalid-input",
      `The output ${exportName} of stack ${stack} is not a Cluster's record, or is from a newer k3span. ${advice}`,
    );
  }
}
