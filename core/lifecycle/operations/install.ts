import type { StepName } from "../node-plan";
import type { NodeOperation } from "./operation";

export function freshInstallSteps(isInTailnet: boolean | undefined): StepName[] {
  const joining = isInTailnet ? (["join-tailnet"] as const) : [];
  return ["check-host", ...joining, "install", "start", "check-network"];
}

/** A new node, or an old one on a host that has no k3s. */
export const install: NodeOperation = {
  action: "install",
  applies: ({ before, isFreshHost }) => !before || isFreshHost,
  steps: ({ isFreshHost, isInTailnet }) =>
    isFreshHost ? freshInstallSteps(isInTailnet) : ["install", "start", "check-network"],
  supersedes: ["back-up", "catch-up", "rotate-certs", "rotate-token", "configure", "restart"],
};
