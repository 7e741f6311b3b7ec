// What operations need of a stack's exported state.
import { nodeOfUrn } from "../../core/stack/names";
import type { ClusterOutputs } from "../../core/stack/outputs";
import { type ClusterRecord, decodeRecord, recordOutput } from "../../core/stack/record";

export interface StoredResource {
  readonly urn: string;
  readonly type: string;
  readonly inputs?: Readonly<Record<string, unknown>>;
  readonly outputs?: Readonly<Record<string, unknown>>;
}

export class StackState {
  /** Undefined until an update has gone through. */
  readonly record: ClusterRecord | undefined;
  readonly outputs: Partial<ClusterOutputs>;

  constructor(readonly resources: readonly StoredResource[]) {
    const stored = resources.find(({ type }) => type === "pulumi:pulumi:Stack")?.outputs ?? {};
    const { [recordOutput]: record, ...outputs } = JSON.parse(
      JSON.stringify(stored),
      revealSecret,
    ) as Record<string, unknown>;
    this.outputs = outputs;
    this.record = decodeRecord(record);
  }

  /** Every node that has a resource, whether or not it came up. */
  get nodes(): string[] {
    return [...new Set(this.resources.flatMap(({ urn }) => nodeOfUrn(urn) ?? []))].sort();
  }

  /** Nodes that an update left half added or half removed. */
  get unfinishedNodes(): string[] {
    return this.nodes.filter((name) => !this.record?.memory.nodes[name]);
  }
}

function revealSecret(_key: string, value: unknown): unknown {
  const plaintext = (value as { plaintext?: unknown } | null)?.plaintext;
  return typeof plaintext === "string" ? JSON.parse(plaintext, revealSecret) : value;
}
