// What a change does to each node, in the user's terms.

const actions = [
  "make-machine",
  "replace-machine",
  "change-machine",
  "install",
  "reconfigure",
  "restart",
  "upgrade",
  "repair",
  "renew",
  "restore",
  "drain",
  "uninstall",
  "delete-machine",
] as const;

export type Action = (typeof actions)[number];

export interface PlannedStep {
  readonly node: string;
  readonly action: Action;
  /** In a dry run: the local volumes, by their claims' ids, whose data would go with the node. */
  readonly volumes?: string[] | undefined;
  /** In a dry run: the pods without a controller, as `namespace/name`, that would end with it. */
  readonly pods?: string[] | undefined;
}

/** By node, and for each node in the order in which they happen. */
export function inOrder(steps: readonly PlannedStep[]): PlannedStep[] {
  return [...new Set(steps.map(({ node }) => node))]
    .sort()
    .flatMap((node) =>
      actions
        .filter((action) => steps.some((it) => it.node === node && it.action === action))
        .map((action) => ({ node, action })),
    );
}

export function stepsToAdd(node: string, cloud: string): PlannedStep[] {
  const install = { node, action: "install" } as const;
  return cloud === "edge" ? [install] : [{ node, action: "make-machine" }, install];
}
