// What an update does to one node. Previews, dry runs and progress all show this.

export type StepName =
  | "check-host"
  | "join-tailnet"
  | "back-up"
  | "install"
  | "install-packages"
  | "drain"
  | "update-packages"
  | "reboot"
  | "reboot-if-needed"
  | "catch-up"
  | "stop"
  | "restore-data"
  | "forget-member"
  | "renew-node"
  | "rotate-certs"
  | "rotate-token"
  | "configure"
  | "start"
  | "restart"
  | "save-tokens"
  | "prepare-rejoins"
  | "uncordon"
  | "wait-ready"
  | "check-network"
  | "label"
  | "leave-etcd"
  | "delete-node"
  | "claim"
  | "unclaim"
  | "add-key"
  | "prove-key"
  | "store-key"
  | "remove-old-key";

/** Secrets stand as `[secret]`. */
export interface ValueChange {
  /** Such as `config.kubelet-arg`, `labels.zone` or `taints`. */
  readonly path: string;
  readonly before?: unknown;
  readonly after?: unknown;
}

export interface NodePlan {
  readonly node: string;
  /** `relabel` and `drain`, which is a removal's, are the roster's. A node can have one of those and one other. */
  readonly action:
    | "install"
    | "reconfigure"
    | "upgrade"
    | "repair"
    | "renew"
    | "restore"
    | "relabel"
    | "drain"
    | "begin-maintenance"
    | "end-maintenance"
    | "patch"
    | "adopt"
    | "release";
  /** In the order in which they run. */
  readonly steps: readonly StepName[];
  readonly changes: readonly ValueChange[];
  readonly release?: { readonly from: string; readonly to: string } | undefined;
  /** In a preview: the disruption budgets, as `namespace/name`, that would block its drain. */
  readonly budgets?: readonly string[] | undefined;
}

/** A worker that an update would have changed, had its host answered. */
export interface SkippedNode {
  readonly node: string;
  readonly reason: string;
}

/** Lines such as `  config.debug: (none) → true`, under the line that names the node. */
export function planDetails({
  steps,
  changes,
  release,
  budgets = [],
}: Omit<NodePlan, "action">): string[] {
  const releaseChange = release ? [{ path: "k3s", before: release.from, after: release.to }] : [];
  return [
    `  steps: ${steps.join(", ")}`,
    ...[...releaseChange, ...changes].map(changeLine),
    ...budgets.map((budget) => `  the disruption budget ${budget} would block the drain`),
  ];
}

export function changeLine({ path, before, after }: ValueChange): string {
  const shown = (value: unknown): string =>
    value === "[secret]"
      ? value
      : (JSON.stringify(value) ?? "(none)").replace(/(?<=^.{200}).+/, "…");
  return `  ${path}: ${shown(before)} → ${shown(after)}`;
}

export function restartsK3s(steps: readonly StepName[]): boolean {
  return steps.some((step) => ["restart", "reboot", "reboot-if-needed"].includes(step));
}

/** Says whether k3s and the node's pods are disturbed. */
export function planSummary({ action, steps }: NodePlan): string {
  const drained = steps.includes("drain") ? "drained" : "not drained";
  if (action === "install") return "install";
  if (action === "drain") return "remove; drained";
  return `${action}; ${drained}, ${restartsK3s(steps) ? "restarted" : "not restarted"}`;
}
