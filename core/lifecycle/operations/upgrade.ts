import { minorsBetween } from "../../k3s/versions";
import type { NodeOperation } from "./operation";

/** The release is installed before the drain, so a download that fails has moved no pod. */
export const upgrade: NodeOperation = {
  action: "upgrade",
  applies: ({ before, after }) => before !== undefined && before.version !== after.version,
  steps: ({ role, before = { version: "" }, after, servers, canDrain }) => [
    "check-host",
    role !== "worker" && !Object.values(servers).includes(after.version) && "back-up",
    "install",
    canDrain && "drain",
    minorsBetween(before.version, after.version).length > 0 && "catch-up",
    "restart",
    canDrain && "uncordon",
  ],
};
