// What an update may be asked to do beyond bringing the cluster in line with its spec.

export type Operation = {
  /** New for each attempt. A node that takes it as its revision restarts. */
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
  | { readonly kind: "repair" | "replace"; readonly nodes: readonly string[] }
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
}

export interface UpdateOptions {
  readonly operation?: Operation | undefined;
  readonly probe?: Probe | undefined;
  /** Delete the pods that a drain cannot evict. */
  readonly force?: boolean | undefined;
}

/** Whether the operation restarts this node although its settings are the same. */
export function restarts(operation: Operation | undefined, node: string): boolean {
  if (!operation || operation.kind === "upgrade") return false;
  return "nodes" in operation ? operation.nodes.includes(node) : true;
}
