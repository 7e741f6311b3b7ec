import type { NodeChange } from "../node-change";
import { valueChanges } from "../value-changes";
import type { NodeOperation } from "./operation";

/** New settings. Pods keep running through a restart of k3s, so nothing is drained. */
export const reconfigure: NodeOperation = {
  action: "reconfigure",
  applies: (change) => needsRestart(change) || valueChanges(change).length > 0,
  steps: (change) => [needsRestart(change) ? "restart" : "configure"],
};

/** What service.sh will find on the host. */
function needsRestart({ role, before, after, isConfigUnknown }: NodeChange): boolean {
  if (!before) return false;
  return (
    before.fingerprint !== after.fingerprint ||
    (before.cluster_settings !== "" && before.cluster_settings !== after.cluster_settings) ||
    (before.metrics === "false" && after.metrics === "true") ||
    // A new address goes into a server's certificate, whereas a worker reads it only to join.
    (isConfigUnknown === true && role !== "worker")
  );
}
