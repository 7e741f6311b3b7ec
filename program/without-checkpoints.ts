// The program's part in an update that saves its state only at its end.
import * as pulumi from "@pulumi/pulumi";
import { ClusterIdentity } from "../components";
import { K3spanError } from "../core/errors";
import { filterEntries } from "../core/objects";
import type { Spec } from "../core/spec/schema";
import { hasWorkloads } from "../core/spec/workload-schemas";
import {
  decodeIncoming,
  incomingHosts,
  incomingOutput,
  remainingHosts,
} from "../core/state/incoming-hosts";
import { resourceTypes, rootName } from "../core/state/names";
import { combinedSpec } from "../core/state/ownership";
import type { ClusterRecord } from "../core/state/record";
import type { RequestOf } from "../core/state/request";
import { lastOutputs, openStack, outputOf } from "./open-stack";

/** Registers what the Cluster will find as its identity, notes its hosts, and touches no host. */
export function declareIdentity(spec: Spec, last: ClusterRecord | undefined): pulumi.Inputs {
  if (last) throw new K3spanError("busy", "Another call has just founded this cluster. Try again.");
  const parent = new pulumi.ComponentResource(resourceTypes.cluster, rootName);
  const { clusterId } = new ClusterIdentity(rootName, { version: spec.k3s?.version }, { parent });
  const note = clusterId.apply((id) =>
    JSON.stringify({ ...incomingHosts(id, spec), hasWorkloads: hasWorkloads(spec) || undefined }),
  );
  return { [incomingOutput]: note };
}

/** Gives the last update's outputs again, with another note of incoming hosts. */
export async function noteHosts({
  add,
  cleared = [],
}: RequestOf<"incoming-hosts">): Promise<pulumi.Inputs> {
  const { reference, record } = await openStack(pulumi.getStack());
  const outputs = await lastOutputs(reference);
  const nodes = filterEntries(add ?? {}, (_, name) => !record?.memory.nodes[name]);
  const added =
    record && add && incomingHosts(record.memory.clusterId, { ...combinedSpec(record), nodes });
  const last = decodeIncoming(await outputOf(reference, incomingOutput));
  const note = remainingHosts(last, added, cleared);
  return { ...outputs, [incomingOutput]: note && pulumi.secret(JSON.stringify(note)) };
}

/** Whether a killed update may have left objects in the cluster that the state does not know. */
export async function mayHaveUnsavedObjects(reference: pulumi.StackReference): Promise<boolean> {
  return decodeIncoming(await outputOf(reference, incomingOutput))?.hasWorkloads === true;
}

/** Every update hands the note on, for as long as it has a host that has not come up. */
export async function withIncomingHosts(
  reference: pulumi.StackReference,
  { [incomingOutput]: added, ...outputs }: pulumi.Inputs,
): Promise<pulumi.Inputs> {
  const last = decodeIncoming(await outputOf(reference, incomingOutput));
  if (!last && !added) return outputs;
  const given = { text: added as unknown, nodes: outputs.nodes as object | undefined };
  const note = pulumi.output(given).apply(({ text, nodes = {} }) => {
    const remaining = remainingHosts(last, decodeIncoming(text), Object.keys(nodes));
    return remaining && pulumi.secret(JSON.stringify(remaining));
  });
  return { ...outputs, [incomingOutput]: note };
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
