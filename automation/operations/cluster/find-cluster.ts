// Which cluster a call means, when it gives a server's address or nothing at all.
import { K3spanError } from "../../../core/errors";
import { withoutUndefined } from "../../../core/objects";
import { checkSpec } from "../../../core/spec/check";
import type { Spec, SpecInput } from "../../../core/spec/schema";
import { nodeTypes } from "../../../core/state/names";
import { combinedSpec } from "../../../core/state/ownership";
import type { StackState } from "../../engine/state";
import type { Workspace } from "../../engine/workspace";
import { nameFromHost } from "../../../core/values/host-names";
import { checkClusterName, clusterNames, clustersAt } from "./clusters";
import { chosenCluster } from "./default-cluster";

export interface WhichCluster {
  /** @default the one at `masterIp`, else $K3SPAN_CLUSTER, the selected stack, or the backend's only one; for a master, "default" */
  readonly cluster?: string | undefined;
  /** The address of one of its servers. */
  readonly masterIp?: string | undefined;
}

/** With `masterIp`, these reach a cluster that k3span did not build. */
export interface ForeignOptions {
  /** The token that joins it. */
  readonly token?: string | undefined;
  /** A login on that server, for waiting until nodes are Ready, draining, and manifests. */
  readonly masterSsh?: NonNullable<SpecInput["join"]>["ssh"];
}

/** A cluster that k3span did not build gets a stack named after its address. */
export async function findCluster(
  workspace: Workspace,
  { cluster, masterIp, token, masterSsh }: WhichCluster & ForeignOptions,
  fallback?: string,
): Promise<string> {
  if (cluster !== undefined) return checkClusterName(cluster);
  const chosen = masterIp ? undefined : await chosenCluster(workspace.context);
  if (chosen) return chosen.cluster;
  if (fallback) return fallback;
  const names = await clusterNames(workspace);
  if (!masterIp && names.length <= 1) return names[0] ?? "default";
  const found = masterIp ? await clustersAt(workspace, names, masterIp) : [];
  if (found[0] && found.length === 1) return found[0];
  if (!masterIp || found.length > 1) {
    const choices = (masterIp ? found : names).join(", ");
    throw new K3spanError("invalid-input", `Say which cluster you mean: ${choices}.`);
  }
  if (token || masterSsh) return nameFromHost("joined", masterIp);
  throw new K3spanError(
    "not-found",
    `No cluster of this backend has a server at ${masterIp}. For one that k3span did not build, give its token or an SSH login too.`,
  );
}

/** The spec's `join`, if the call is about a cluster that k3span did not build. */
export function joinSettings(
  cluster: string,
  state: StackState | undefined,
  { masterIp, token, masterSsh }: WhichCluster & ForeignOptions,
  baseDir: string,
): Spec["join"] {
  const known = state?.record && combinedSpec(state.record).join;
  // Its master may have left, or its founding may have failed.
  const isOwn = state?.record
    ? !known
    : state?.resources.some(({ type }) => type === nodeTypes.master);
  const host = masterIp ?? known?.host;
  if (isOwn || !host || !(known || token || masterSsh)) return undefined;
  if (known && host !== known.host) {
    throw new K3spanError("refused", `${cluster} joins the server at ${known.host}, not ${host}.`);
  }
  const join = withoutUndefined({ host, token, ssh: masterSsh });
  return JSON.parse(
    JSON.stringify(checkSpec({ join }, baseDir, { partial: true }).join),
  ) as Spec["join"];
}
