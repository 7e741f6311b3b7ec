import { K3spanError } from "../../../core/errors";
import type { Context } from "../../context";
import { maintain, type MaintenanceOptions, type MaintenanceResult, stepsFor } from "./maintenance";

export function rotateToken(
  context: Context,
  options: MaintenanceOptions,
): Promise<MaintenanceResult> {
  return maintain(context, options, ({ record, nodes }) => {
    if (record.file.k3s?.token) {
      throw new K3spanError(
        "refused",
        'The stack\'s file gives the token. Delete k3s.token there and run "k3span up" first; the cluster keeps it until it is rotated.',
      );
    }
    return { operation: { kind: "rotate-token" }, plan: stepsFor(nodes, "renew") };
  });
}

export function rotateCerts(
  context: Context,
  options: MaintenanceOptions,
): Promise<MaintenanceResult> {
  return maintain(context, options, ({ nodes }) => ({
    operation: { kind: "rotate-certs" },
    plan: stepsFor(nodes, "renew"),
  }));
}
