import type { NodeOperation } from "./operation";

export const freshInstallSteps = ["check-host", "install", "start", "check-network"] as const;

/** A new node, or an old one on a host that has no k3s. */
export const install: NodeOperation = {
  action: "install",
  applies: ({ before, isFreshHost }) => !before || isFreshHost,
  steps: ({ isFreshHost }) =>
    freshInstallSteps.filter((step) => isFreshHost || step !== "check-host"),
  supersedes: ["back-up", "catch-up", "rotate-certs", "rotate-token", "configure", "restart"],
};
