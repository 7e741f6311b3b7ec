import { isAskedFor } from "../node-change";
import type { NodeOperation } from "./operation";

/** The bootstrap server takes the backup, and every other node joins it as if for the first time. */
export const restore: NodeOperation = {
  action: "restore",
  applies: (change) => isAskedFor(change, "restored"),
  steps: ({ isBootstrap }) => [
    "stop",
    isBootstrap && "restore-data",
    "restart",
    isBootstrap && "save-tokens",
    isBootstrap && "prepare-rejoins",
  ],
  // There is no API to drain through, and the backup lists nodes as Ready that have yet to come back.
  supersedes: [
    "back-up",
    "drain",
    "forget-member",
    "renew-node",
    "rotate-certs",
    "rotate-token",
    "uncordon",
    "check-network",
  ],
};
