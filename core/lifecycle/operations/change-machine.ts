import type { NodeOperation } from "./operation";

/** The node's machine is resized, or another takes its place. */
export const changeMachine: NodeOperation = {
  action: "reconfigure",
  applies: ({ machine, before, after, isFreshHost }) =>
    before !== undefined &&
    (machine !== undefined || isFreshHost || before.machine !== after.machine),
  steps: ({ role, machine, canDrain, hasProviderId = false }) => {
    // Only the record tells of such a change while the old machine still runs.
    const drains = canDrain && machine !== undefined;
    return [
      drains && "drain",
      role !== "worker" && machine !== "resize" && "forget-member",
      role === "worker" && machine !== "resize" && hasProviderId && canDrain && "renew-node",
      drains && "uncordon",
      "check-network",
    ];
  },
};
