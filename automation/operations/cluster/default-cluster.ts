// The cluster that is meant where none is named.
import { K3spanError } from "../../../core/errors";
import type { Context } from "../../context";
import { describeBackend } from "../../engine/backend";
import { clusterOfStack } from "../../engine/locks";
import { selectedStack } from "../../engine/selected-stack";
import { withWorkspace } from "../../engine/workspace";
import { checkClusterName, clusterNames } from "./clusters";

export interface DefaultCluster {
  readonly cluster: string;
  readonly source: "K3SPAN_CLUSTER" | "selected-stack" | "only-cluster";
}

export async function defaultCluster(context: Context): Promise<DefaultCluster> {
  const chosen = await chosenCluster(context);
  if (chosen) return chosen;
  const names = await withWorkspace(context, clusterNames);
  if (names[0] && names.length === 1) return { cluster: names[0], source: "only-cluster" };
  throw new K3spanError(
    "invalid-input",
    `Say which cluster you mean, with --cluster or K3SPAN_CLUSTER. The ${describeBackend(context.backend)} has ${names.join(", ") || "none"}.`,
  );
}

/** The one that the user has chosen beforehand, whether or not it exists. */
export async function chosenCluster(context: Context): Promise<DefaultCluster | undefined> {
  const env = { ...process.env, ...context.env };
  if (env.K3SPAN_CLUSTER)
    return { cluster: checkClusterName(env.K3SPAN_CLUSTER), source: "K3SPAN_CLUSTER" };
  const selected = selectedStack(context.project, env);
  if (!selected) return undefined;
  const { name, org } = selected;
  if (org !== undefined && context.backend.org !== undefined && org !== context.backend.org)
    return undefined;
  if (org !== undefined && context.backend.org === undefined) {
    // Pulumi Cloud lists a stack with its organization, unless that is the default one.
    const stacks = await withWorkspace(context, (workspace) => workspace.stackNames());
    if (stacks.includes(`${org}/${name}`)) {
      throw new K3spanError(
        "invalid-input",
        `The selected stack ${name} belongs to the organization ${org}. Add --org ${org}, or name a cluster with --cluster.`,
      );
    }
  }
  return { cluster: checkClusterName(clusterOfStack(name)), source: "selected-stack" };
}
