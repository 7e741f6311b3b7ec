// What an update may be asked to do beyond bringing the cluster in line with its spec.
import type { SshSpec } from "../spec/schema";

export type Operation = {
  /** A node that takes it as its revision restarts. */
  readonly id: string;
  /** Keys to pin in the place of the old ones, by node. */
  readonly hostKeys?: Readonly<Record<string, string>> | undefined;
} & (
  | {
      readonly kind: "upgrade";
      readonly release: string;
      /** The channel or release that the user named, if any. */
      readonly to?: string | undefined;
    }
  | {
      readonly kind: "repair" | "replace";
      readonly nodes: readonly string[];
      /** Those whose machines were off. */
      readonly started?: readonly string[] | undefined;
    }
  | { readonly kind: "rotate-certs" | "rotate-token" }
  | {
      readonly kind: "restore";
      readonly backup?: Backup | undefined;
      readonly staying: StayingNodes;
    }
);

export interface Backup {
  /** etcd's snapshot or SQLite's archive, checked, on the machine that runs Pulumi. */
  readonly file: string;
  /** What that file is sealed with, in hex. */
  readonly key: string;
  /** The datastore's size. */
  readonly bytes: number;
  readonly token: string;
  readonly etcd: boolean;
  /** Whether its Secrets are encrypted. The cluster follows, unless its config says otherwise. */
  readonly encrypted?: boolean | undefined;
  /** Their key, for a datastore that lacks it. */
  readonly encryptionConfig?: string | undefined;
}

/** The nodes of a restored cluster by name, with the provider id that each one's config gives. */
export type StayingNodes = Readonly<Record<string, { readonly providerId?: string | undefined }>>;

/** What was found out about the hosts just before an update. */
export interface Probe {
  /** Servers that did not answer. */
  readonly down: readonly string[];
  /** Nodes whose `host` now leads to another machine, with that one's key. */
  readonly moved: Readonly<Record<string, string>>;
  /** By node: the SSH key that its cloud's machine lets in, in the place of the one that it had. */
  readonly newKeys?: Readonly<Record<string, Pick<SshSpec, "key" | "passphrase">>> | undefined;
}

/** What the journal tells an update, once that has stored its own intent. */
export interface StoredIntent {
  /** Set while the nodes may differ from the record: this update changes them, or an earlier one failed. */
  readonly openId?: string | undefined;
  /** Whether the engine has left the journal out, as it does under --target. */
  readonly isLimited?: boolean | undefined;
}

export interface UpdateOptions {
  readonly operation?: Operation | undefined;
  /** Those that earlier updates left unfinished, oldest first. This one finishes them. */
  readonly unfinished?: readonly Operation[] | undefined;
  /** Called once the update is known to be acceptable, and before it touches a host. */
  readonly storeIntent?: (() => Promise<StoredIntent>) | undefined;
  /** Whether no update of the cluster has gone through yet, so that every node is new. */
  readonly isFounding?: boolean | undefined;
  /** Whether it is limited to workers that come or go, and leaves the servers as they are. */
  readonly isTargeted?: boolean | undefined;
  /** Running nodes that the command gives other settings. */
  readonly updatedNodes?: readonly string[] | undefined;
  readonly probe?: Probe | undefined;
  /** Delete the pods that a drain cannot evict. */
  readonly force?: boolean | undefined;
}

/** All that the update is to bring about, oldest first. */
export function operationsOf({ unfinished = [], operation }: UpdateOptions): Operation[] {
  return operation ? [...unfinished, operation] : [...unfinished];
}

export function lastOperation<Kind extends Operation["kind"]>(
  update: UpdateOptions,
  kind: Kind,
): (Operation & { kind: Kind }) | undefined {
  return operationsOf(update).findLast((it): it is Operation & { kind: Kind } => it.kind === kind);
}

/** A new operation takes the place of an unfinished one that it repeats. */
export function afterUnfinished(
  unfinished: readonly Operation[],
  operation: Operation | undefined,
): Pick<UpdateOptions, "operation" | "unfinished"> {
  const nodesOf = (it: Operation): string => ("nodes" in it ? it.nodes.join(" ") : "");
  const repeated =
    operation &&
    unfinished.find((it) => it.kind === operation.kind && nodesOf(it) === nodesOf(operation));
  if (!repeated) return { operation, unfinished };
  // Under its first id, a rotation leaves alone the nodes that it has been to.
  const id = operation.kind.startsWith("rotate") ? repeated.id : operation.id;
  return {
    operation: { ...operation, id },
    unfinished: unfinished.filter((it) => it !== repeated),
  };
}

/** Whether the operation restarts this node although its settings are the same. */
export function restarts(operation: Operation | undefined, node: string): boolean {
  if (!operation || operation.kind === "upgrade") return false;
  return "nodes" in operation ? operation.nodes.includes(node) : true;
}
