import { openApiTunnel } from "../../../core/lifecycle/api-tunnel";
import { combinedSpec } from "../../../core/state/ownership";
import type { ClusterRecord } from "../../../core/state/record";
import type { Tunnel } from "../../../core/tunnel/tunnel";
import type { Context } from "../../context";
import type { Workspace } from "../../engine/workspace";
import { shellsOf } from "../nodes/holdings";
import { reachesApiBySsh } from "../../../core/spec/firewall";

/** Makes the cluster's kubeconfig work for as long as the workspace lasts. */
export async function reachApi(
  workspace: Workspace,
  record: ClusterRecord | undefined,
): Promise<void> {
  if (record && reachesApiBySsh(combinedSpec(record)))
    workspace.tunnel ??= await openTunnel(workspace.context, record);
}

export function openTunnel(
  context: Context,
  record: ClusterRecord,
  port?: number,
): Promise<Tunnel> {
  const warn = (step: string): void => context.report({ step, state: "warning" });
  return openApiTunnel(shellsOf(context, record), { port, env: context.env, warn });
}
