import { isAskedFor } from "../node-change";
import { tokenOf } from "../value-changes";
import type { NodeOperation } from "./operation";

export const rotateCertificates: NodeOperation = {
  action: "renew",
  applies: (change) => isAskedFor(change, "certificates"),
  steps: () => ["rotate-certs", "restart"],
};

/** The bootstrap server puts the new token in the datastore, and then every node restarts with it. */
export const rotateToken: NodeOperation = {
  action: "renew",
  applies: ({ role, before, after }) =>
    before !== undefined &&
    (role === "worker" ? tokenOf(before) !== tokenOf(after) : before.token_sum !== after.token_sum),
  steps: ({ role, isBootstrap }) => [
    role !== "worker" && "rotate-token",
    "restart",
    isBootstrap && "save-tokens",
  ],
};
