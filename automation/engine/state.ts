// What operations need of a stack's exported state.
import type { LooseResource } from "../../core/clouds/orphans";
import type { KubeObject } from "../../core/manifests/object";
import {
  decodeIncoming,
  type IncomingHosts,
  incomingOutput,
} from "../../core/state/incoming-hosts";
import { nodeOfUrn, objectOfUrn } from "../../core/state/names";
import {
  type Page,
  type PageName,
  pageResourceName,
  type UnfinishedWork,
  unfinishedWork,
} from "../../core/state/journal";
import type { ClusterOutputs } from "../../core/state/outputs";
import { type ClusterRecord, decodeRecord, recordOutput } from "../../core/state/record";

export const stackType = "pulumi:pulumi:Stack";

export interface StoredResource {
  readonly urn: string;
  readonly type: string;
  /** It was only read, and Pulumi never deletes it. */
  readonly external?: boolean | undefined;
  readonly id?: string;
  readonly parent?: string;
  /** Whether another has taken its place, and it waits to be deleted. */
  readonly delete?: boolean;
  /** Its provider's URN and id. */
  readonly provider?: string;
  /** Why a creation or an update that had begun did not finish. */
  readonly initErrors?: readonly string[];
  readonly retainOnDelete?: boolean;
  readonly inputs?: Readonly<Record<string, unknown>>;
  readonly outputs?: Readonly<Record<string, unknown>>;
}

export interface Deployment {
  readonly secrets_providers?: { readonly state?: { readonly salt?: string } };
  readonly resources?: readonly StoredResource[];
  readonly pending_operations?: readonly { resource: StoredResource; type: string }[];
}

export class StackState {
  readonly resources: readonly StoredResource[];
  /** Resources that an engine is making, or was making when it was killed. */
  readonly pendingCreates: readonly StoredResource[];
  /** Undefined until an update has gone through. */
  readonly record: ClusterRecord | undefined;
  readonly outputs: Partial<ClusterOutputs>;
  /** What an update without checkpoints set out to install, and has not seen through. */
  readonly incoming: IncomingHosts | undefined;
  /** Of a stack whose secrets open with a passphrase. */
  readonly salt: string | undefined;

  constructor({ resources = [], pending_operations: pending = [], ...rest }: Deployment) {
    this.salt = rest.secrets_providers?.state?.salt;
    this.resources = resources;
    this.pendingCreates = pending
      .filter(({ type }) => type === "creating")
      .map((it) => it.resource);
    const stored = resources.find(({ type }) => type === stackType)?.outputs;
    const { [recordOutput]: record, [incomingOutput]: incoming, ...outputs } = revealed(stored);
    this.outputs = outputs;
    this.record = decodeRecord(record);
    this.incoming = decodeIncoming(incoming);
  }

  /** Every node that has a resource or may have k3s, whether or not it came up. */
  get nodes(): string[] {
    const stored = this.resources.flatMap(({ urn }) => nodeOfUrn(urn) ?? []);
    return [...new Set([...stored, ...this.incomingNodes])].sort();
  }

  get incomingNodes(): string[] {
    return Object.keys(this.incoming?.spec.nodes ?? {});
  }

  /** Nodes that an update left half added or half removed. */
  get unfinishedNodes(): string[] {
    return this.nodes.filter((name) => !this.record?.memory.nodes[name]);
  }

  /** What an update began and none has finished, unless it is still running. */
  get unfinishedWork(): UnfinishedWork | undefined {
    const page = (name: PageName): Page | undefined => {
      const stored = this.resources.find(
        ({ urn, delete: isReplaced }) => urn.endsWith(`::${pageResourceName(name)}`) && !isReplaced,
      );
      const { hex, keepers } = revealed(stored?.outputs) as {
        hex: string;
        keepers?: Partial<Page>;
      };
      return stored && { id: hex, entry: keepers?.entry ?? "" };
    };
    return unfinishedWork(this.record, { file: page("file"), operations: page("operations") });
  }

  get usesJumpHost(): boolean {
    if (Object.keys(this.record?.memory.jumpKeys ?? {}).length > 0) return true;
    // The record does not know the nodes of an update that failed.
    const isUnrecorded = ({ urn }: StoredResource): boolean =>
      !this.record?.memory.nodes[nodeOfUrn(urn) ?? ""] && urn.endsWith("/host");
    return this.resources
      .filter(isUnrecorded)
      .some(({ inputs }) => (revealed(inputs).connection as { proxy?: object } | undefined)?.proxy);
  }

  hasServerAt(address: string | undefined): boolean {
    return hasServerAt(this.outputs, address);
  }

  /** With all that its provider needs outside this stack. */
  loosened({ type, inputs, provider }: Omit<StoredResource, "urn">): LooseResource {
    const stored = this.resources.find(({ urn, id }) => `${urn}::${id}` === provider);
    return { type, inputs: revealed(inputs), provider: revealed(stored?.inputs) };
  }

  /** The resource named `…/part` of a node. */
  partOf(node: string, part: string): StoredResource | undefined {
    return this.resources.find(({ urn }) => urn.endsWith(`/${part}`) && nodeOfUrn(urn) === node);
  }
}

export function hasServerAt(
  { masterIp, nodes = {} }: Partial<ClusterOutputs>,
  address: string | undefined,
): boolean {
  const own = Object.values(nodes)
    .filter(({ role }) => role !== "worker")
    .flatMap(({ host, publicAddress, privateAddress }) => [host, publicAddress, privateAddress]);
  return address !== undefined && [masterIp, ...own].includes(address);
}

/** The kind and metadata of a Kubernetes object, as the state last saw it; undefined for another resource. */
export function storedObject({ urn, outputs = {} }: StoredResource): KubeObject | undefined {
  const { apiVersion, kind, metadata } = outputs;
  return objectOfUrn(urn) && kind
    ? (revealed({ apiVersion, kind, metadata }) as KubeObject)
    : undefined;
}

/** Inputs or outputs, with each secret's value in the place of its wrapper. */
export function revealed(stored: object = {}): Record<string, unknown> {
  return JSON.parse(JSON.stringify(stored), revealSecret) as Record<string, unknown>;
}

function revealSecret(_key: string, value: unknown): unknown {
  const plaintext = (value as { plaintext?: unknown } | null)?.plaintext;
  return typeof plaintext === "string" ? JSON.parse(plaintext, revealSecret) : value;
}
