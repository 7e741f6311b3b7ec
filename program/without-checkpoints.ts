// The program's part in an update that saves its state only at its end.
import * as pulumi from "@pulumi/pulumi";
import { ClusterIdentity } from "../components";
import { K3spanError } from "../core/errors";
import type { Spec } from "../core/spec/schema";
import { resourceTypes, rootName } from "../core/state/names";
import type { ClusterRecord } from "../core/state/record";

/** Registers what the Cluster will find as its identity, and touches no host. */
export function declareIdentity({ k3s }: Spec, last: ClusterRecord | undefined): pulumi.Inputs {
  if (last) throw new K3spanError("busy", "Another call has just founded this cluster. Try again.");
  const parent = new pulumi.ComponentResource(resourceTypes.cluster, rootName);
  new ClusterIdentity(rootName, { version: k3s?.version }, { parent });
  return {};
}

/**
 * A killed update would leave machines that no state knows. The wrapper decides before it has the
 * lock, and a user can set the variable too, so the program has the last word.
 * @param targets the only nodes that the update can change
 */
export function refuseUnsavedMachines({ nodes = {} }: Spec, targets?: readonly string[]): void {
  const skips = /^(1|true)$/i.test(process.env.PULUMI_SKIP_CHECKPOINTS ?? "");
  const machine = (targets ?? Object.keys(nodes)).find((name) => nodes[name]?.cloud !== "edge");
  if (!skips || !machine || pulumi.runtime.isDryRun()) return;
  throw new K3spanError(
    "refused",
    `Node ${machine} is on a cloud, so this update must save each step. Run it again, without PULUMI_SKIP_CHECKPOINTS.`,
  );
}
