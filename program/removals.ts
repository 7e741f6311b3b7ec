import * as pulumi from "@pulumi/pulumi";
import { combinedSpec } from "../core/stack/ownership";
import type { ClusterRecord, Ownership } from "../core/stack/record";

/** With --yes, this is all that shows a node's removal before it happens. */
export async function announceRemovals(
  last: ClusterRecord | undefined,
  wanted: Ownership,
): Promise<void> {
  const { nodes = {} } = combinedSpec(wanted);
  const leaving = Object.keys(last?.memory.nodes ?? {}).filter((it) => !Object.hasOwn(nodes, it));
  if (leaving.length === 0) return;
  const verb = pulumi.runtime.isDryRun() ? "would remove" : "removes";
  await pulumi.log.warn(
    `This update ${verb} ${leaving.join(", ")}, which the stack file no longer lists.`,
  );
}
