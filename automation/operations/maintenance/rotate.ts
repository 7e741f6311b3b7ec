import { K3spanError } from "../../../core/errors";
import type { Context } from "../../context";
import { maintain, type MaintenanceOptions, type MaintenanceResult } from "./maintenance";

export function rotateToken(
  context: Context,
  options: MaintenanceOptions,
): Promise<MaintenanceResult> {
  return maintain(context, "rotate-token", options, ({ record }) => {
    if (record.file.k3s?.token) {
      throw new K3spanError(
        "refused",
        'The stack\'s file gives the token. Delete k3s.token there and run "k3span up" first; the cluster keeps it until it is rotated.',
      );
    }
    return { operation: { kind: "rotate-token" } };
  });
}

export function rotateCerts(
  context: Context,
  options: MaintenanceOptions,
): Promise<MaintenanceResult> {
  return maintain(context, "rotate-certs", options, () => ({
    operation: { kind: "rotate-certs" },
  }));
}
