import { isAskedFor } from "../node-change";
import type { NodeOperation } from "./operation";

/** Puts k3s, its release and its config back as the state has them. */
export const repair: NodeOperation = {
  action: "repair",
  applies: (change) => isAskedFor(change, "repaired"),
  steps: ({ role, isInTailnet }) => [
    isInTailnet === true && "join-tailnet",
    "install",
    role !== "worker" && "forget-member",
    "restart",
    "check-network",
  ],
};
