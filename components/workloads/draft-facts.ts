// What templates see as `cluster` in a preview that does not know the cluster's facts yet.
import type * as pulumi from "@pulumi/pulumi";
import { type ClusterFacts, clusterFacts } from "../../core/manifests/facts";
import { standInText } from "../inputs/stand-ins";
import { valueIfKnown } from "../known-values";

const drafts = new WeakMap<object, () => Promise<ClusterFacts>>();

/** A Cluster knows its nodes' names, roles and labels before it knows their addresses. */
export function offerDraft(
  facts: pulumi.Output<ClusterFacts>,
  draft: () => Promise<ClusterFacts>,
): void {
  drafts.set(facts, draft);
}

export async function factsOrDraft(facts: pulumi.Input<ClusterFacts>): Promise<ClusterFacts> {
  return (
    (await valueIfKnown(facts)) ??
    (await drafts.get(facts)?.()) ??
    clusterFacts(standInText, {
      nodes: { [standInText]: { role: "master", cloud: "edge", host: standInText } },
    })
  );
}
