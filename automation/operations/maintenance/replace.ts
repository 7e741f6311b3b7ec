import { K3spanError } from "../../../core/errors";
import { nodeOfUrn } from "../../../core/state/names";
import type { Context } from "../../context";
import { asNodeName } from "../../names";
import type { DataLossOptions, ForceOptions } from "../../engine/force";
import {
  checkNodes,
  maintain,
  type MaintenanceOptions,
  type MaintenanceResult,
} from "./maintenance";

export interface ReplaceOptions extends MaintenanceOptions, ForceOptions, DataLossOptions {
  /** The node whose machine is swapped for a new one. */
  readonly name: string;
}

export function replace(context: Context, options: ReplaceOptions): Promise<MaintenanceResult> {
  const { force, allowDataLoss } = options;
  const name = asNodeName(options.name);
  return maintain(context, "replace", options, (cluster) => {
    checkNodes(cluster, [name]);
    const { instanceId, protect } = cluster.record.memory.nodes[name] ?? {};
    if (instanceId === undefined) {
      throw new K3spanError(
        "refused",
        `No cloud made the machine of ${name}. To move it, give it another host.`,
      );
    }
    if (protect) throw new K3spanError("refused", `Node ${name} is protected.`);
    // After a failed attempt the old machine may be gone already, and the new one is kept.
    // On libvirt, a machine's life is that of its claim.
    const old = cluster.state.resources.filter(
      ({ urn, id }) => (id === instanceId || urn.endsWith("/claim")) && nodeOfUrn(urn) === name,
    );
    return {
      operation: { kind: "replace", nodes: [name] },
      replace: old.map(({ urn }) => urn),
      force,
      allowDataLoss,
    };
  });
}
