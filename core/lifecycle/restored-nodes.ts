// What becomes of the Nodes in a restored datastore. One that stays is kept, so that its labels,
// taints, annotations and cordon hold from the first moment, and loses what described its last run.
import { ownerLabel } from "../k3s/config";
import type { ScriptData } from "../host/script";
import { filterEntries, mapValues, withoutUndefined } from "../objects";
import type { StayingNodes } from "../state/operation";
import { appliedKey, drainedKey, restoredMachine } from "./roster-entry";

export interface StoredNode {
  readonly metadata: {
    readonly name: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly spec: {
    readonly providerID?: string;
    readonly unschedulable?: boolean;
    readonly taints?: readonly { readonly key: string }[];
  };
}

/** k3s and flannel set these at each start, and only ever add to them. */
const serverLabel = /^node-role\.kubernetes\.io\/(etcd|control-plane|master)$/;
const runAnnotation = /^(k3s\.io|etcd\.k3s\.cattle\.io|flannel\.alpha\.coreos\.com)\//;
/** Makes the cloud controller give the Node its addresses, as it does for a new one. */
const uninitialized = {
  key: "node.cloudprovider.kubernetes.io/uninitialized",
  value: "true",
  effect: "NoSchedule",
};
const notHeardOf = {
  type: "Ready",
  status: "Unknown",
  reason: "Restored",
  message: "The kubelet has not reported since the restore.",
};

/** The data of restore.sh's ready-nodes. `server` is the one node that runs already. */
export function nodeChanges(
  nodes: readonly StoredNode[],
  staying: StayingNodes,
  server: string,
): ScriptData {
  const deleted: string[] = [];
  const created: object[] = [];
  const patches: string[] = [];
  const patch = (name: string, part: "main" | "status", change: object): void =>
    void patches.push(`${name} ${part} ${JSON.stringify(change)}`);

  for (const node of nodes) {
    const { name, labels = {}, annotations = {} } = node.metadata;
    const { providerId } = staying[name] ?? {};
    if (name === server) {
      if (drainedKey in annotations)
        patch(name, "main", {
          metadata: { annotations: { [drainedKey]: null } },
          spec: { unschedulable: null },
        });
    } else if (!Object.hasOwn(staying, name)) {
      // A worker that someone else joined may well run on.
      if (Object.keys(labels).some((key) => key === ownerLabel || serverLabel.test(key)))
        deleted.push(name);
    } else if (providerId && providerId !== (node.spec.providerID ?? providerId)) {
      // It is on another machine now, and a Node's provider id cannot change.
      deleted.push(name);
      created.push(successor(node, providerId));
    } else {
      const isInitializedByK3s = node.spec.providerID?.startsWith("k3s://") === true;
      const { metadata, spec } = successor(node, isInitializedByK3s ? node.spec.providerID : "");
      patch(name, "main", {
        metadata: {
          labels: changes(labels, metadata.labels),
          annotations: changes(annotations, metadata.annotations),
        },
        spec: { taints: spec.taints, unschedulable: spec.unschedulable ?? null },
      });
      const addresses = isInitializedByK3s ? null : undefined;
      patch(name, "status", { status: { conditions: [notHeardOf], addresses } });
    }
  }
  return {
    deleted: deleted.join(" "),
    created:
      created.length > 0 ? JSON.stringify({ apiVersion: "v1", kind: "List", items: created }) : "",
    patches: patches.join("\n"),
    rejoining: Object.keys(staying).join(" "),
  };
}

/** The Node as it should be when its kubelet comes. With a provider id, it is to be initialized again. */
export function successor(
  { metadata, spec }: StoredNode,
  providerID: string | undefined,
): StoredNode & { apiVersion: "v1"; kind: "Node" } {
  const { name, labels = {}, annotations = {} } = metadata;
  const kept = filterEntries(
    annotations,
    (_, key) => !runAnnotation.test(key) && key !== drainedKey,
  );
  const taints = (spec.taints ?? []).filter(({ key }) => key !== uninitialized.key);
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      name,
      labels: filterEntries(labels, (_, key) => !serverLabel.test(key)),
      // The roster waits for a Node that it has not seen Ready on its present machine.
      annotations: mapValues(kept, (value, key) =>
        key === appliedKey ? value.replace(/^[^@]*/, restoredMachine) : value,
      ),
    },
    spec: withoutUndefined({
      providerID,
      // The cordon of an upgrade that was under way ends with it.
      unschedulable: drainedKey in annotations ? undefined : spec.unschedulable,
      taints: providerID ? [...taints, uninitialized] : taints,
    }),
  };
}

/** As a merge patch. */
function changes(
  from: Readonly<Record<string, string>>,
  to: Readonly<Record<string, string>> = {},
): Record<string, string | null> {
  const changed = filterEntries(from, (value, key) => to[key] !== value);
  return mapValues(changed, (_, key) => to[key] ?? null);
}
