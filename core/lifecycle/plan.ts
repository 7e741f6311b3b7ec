// The one account of what an update does to a node. A preview shows it, and an update walks it.
import type { NodeChange } from "./node-change";
import type { NodePlan, StepName } from "./node-plan";
import { bringLevel } from "./operations/bring-level";
import { changeMachine } from "./operations/change-machine";
import { install } from "./operations/install";
import { installPackages } from "./operations/install-packages";
import { reconfigure } from "./operations/reconfigure";
import { repair } from "./operations/repair";
import { restore } from "./operations/restore";
import { rotateCertificates, rotateToken } from "./operations/rotate";
import { upgrade } from "./operations/upgrade";
import { valueChanges } from "./value-changes";

/** The first of these that applies gives the plan its name. */
const operations = [
  restore,
  repair,
  install,
  upgrade,
  rotateCertificates,
  rotateToken,
  changeMachine,
  reconfigure,
  installPackages,
  bringLevel,
];

/** Done by the node's `service` Command, in one run that the host finishes even if its caller is killed. */
export const commandSteps = [
  "rotate-certs",
  "rotate-token",
  "configure",
  "start",
  "restart",
  "save-tokens",
] as const;

/** Those of them that its script must be told of. */
export const renewalSteps = ["rotate-certs", "rotate-token", "save-tokens"] as const;

export const stepsBeforeCommand = [
  "check-host",
  "join-tailnet",
  "back-up",
  "install",
  "install-packages",
  "drain",
  "stop",
  "restore-data",
  "forget-member",
  "renew-node",
  "catch-up",
] as const;

export const stepsAfterCommand = ["prepare-rejoins", "uncordon", "wait-ready"] as const;

const stepOrder: readonly StepName[] = [
  ...stepsBeforeCommand,
  ...commandSteps,
  ...stepsAfterCommand,
  "check-network",
];

/** Undefined when the node stays as it is, though its Commands may be stored in a new form. */
export function planNode(change: NodeChange): NodePlan | undefined {
  const applying = operations.filter((operation) => operation.applies(change));
  const [first] = applying;
  if (!first) return undefined;

  const steps = new Set(applying.flatMap((operation) => operation.steps(change)));
  for (const step of applying.flatMap(({ supersedes = [] }) => supersedes)) steps.delete(step);
  if (steps.has("restart")) steps.delete("configure");
  if (steps.has("uncordon")) steps.delete("wait-ready");
  // A machine is drained before it stops, and so before anything else is done there.
  const order = change.machine ? new Set(["drain", ...stepOrder] as const) : stepOrder;

  const { node, before, after } = change;
  return {
    node,
    action: first.action,
    steps: [...order].filter((step) => steps.has(step)),
    changes: valueChanges(change),
    release:
      before && before.version !== after.version
        ? { from: before.version, to: after.version }
        : undefined,
  };
}
