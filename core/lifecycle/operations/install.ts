import type { NodeOperation } from "./operation";

/** A new node, or an old one on a host that has no k3s. */
export const install: NodeOperation = {
  action: "install",
  applies: ({ before, isFreshHost }) => !before || isFreshHost,
  steps: ({ isFreshHost }) => [isFreshHost && "check-host", "install", "start", "check-network"],
  supersedes: ["back-up", "catch-up", "rotate-certs", "rotate-token", "configure", "restart"],
};
