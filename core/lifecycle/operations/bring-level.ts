import type { NodeOperation } from "./operation";

/** A node that was away may have been cut off meanwhile, so it is level only once it is Ready. */
export const bringLevel: NodeOperation = {
  action: "reconfigure",
  applies: ({ wasBehind, before, after }) =>
    wasBehind === true && before?.fingerprint !== after.fingerprint,
  steps: ({ canDrain }) => [canDrain && "wait-ready"],
};
