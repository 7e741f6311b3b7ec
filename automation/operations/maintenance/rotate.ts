import { K3spanError } from "../../../core/errors";
import { firstLive } from "../../../core/lifecycle/servers";
import type { Context } from "../../context";
import { NodeShell } from "../../engine/node-shell";
import {
  type Cluster,
  maintain,
  type MaintenanceOptions,
  type MaintenanceResult,
} from "./maintenance";

export function rotateToken(
  context: Context,
  options: MaintenanceOptions,
): Promise<MaintenanceResult> {
  return maintain(context, "rotate-token", options, async (cluster) => {
    const { record } = cluster;
    if (record.file.k3s?.token) {
      throw new K3spanError(
        "refused",
        'The stack\'s file gives the token. Delete k3s.token there and run "k3span up" first; the cluster keeps it until it is rotated.',
      );
    }
    await refuseWithServerDown(context, cluster);
    return { operation: { kind: "rotate-token" } };
  });
}

export function rotateCerts(
  context: Context,
  options: MaintenanceOptions,
): Promise<MaintenanceResult> {
  return maintain(context, "rotate-certs", options, async (cluster) => {
    await refuseWithServerDown(context, cluster);
    return { operation: { kind: "rotate-certs" } };
  });
}

/** A rotation cannot be called off, so one that is bound to stop at a server does not begin. */
async function refuseWithServerDown(
  context: Context,
  { state, record, nodes }: Cluster,
): Promise<void> {
  // Finishing that work may be what brings the server back.
  if (state.unfinishedWork) return;
  for (const name of nodes.filter((it) => record.memory.nodes[it]?.role !== "worker")) {
    const { down } = await firstLive([{ name }], () => NodeShell.of(context, state, name));
    if (!down[0]) continue;
    throw new K3spanError(
      "refused",
      `${down[0].reason}\nA rotation needs every server, so nothing was changed. Repair or remove ${name} first.`,
    );
  }
}
