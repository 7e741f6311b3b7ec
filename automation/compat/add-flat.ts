// cluster-builder's add_node: its request in, its outputs out.
import { withoutUndefined } from "../../core/objects";
import { nodeOfUrn } from "../../core/state/names";
import type { Context } from "../context";
import type { StackState } from "../engine/state";
import { withWorkspace } from "../engine/workspace";
import {
  addNodes,
  type AddNodesOptions,
  type AddNodesResult,
  type NewNode,
} from "../operations/nodes/add-node";
import { fromFlat } from "./cluster-builder";

export interface AddFlatOptions extends Omit<AddNodesOptions, "nodes"> {
  /** One flat snake_case node, or `{ nodes: [...] }` of them. The other options win over it. */
  readonly config: object;
}

/** cluster-builder's outputs for one node. What is not known, as in a dry run, is null. */
export type FlatOutputs = Readonly<Record<string, string | null>>;

export interface AddFlatResult extends AddNodesResult {
  /** For each node of `config`. They hold the token, a secret. */
  readonly outputs: FlatOutputs[];
}

export async function addFlat(
  context: Context,
  { config, ...options }: AddFlatOptions,
): Promise<AddFlatResult> {
  const flat = fromFlat(config, { ...options, env: { ...process.env, ...context.env } });
  const k3s = (flat.k3s ?? options.k3s) && { ...flat.k3s, ...options.k3s };
  const result = await addNodes(context, { ...flat, ...withoutUndefined(options), k3s });
  const state = result.dryRun
    ? undefined
    : await withWorkspace(context, (workspace) => workspace.state(result.clusterName));
  return { ...result, outputs: flat.nodes.map((node) => toFlatOutputs(node, result, state)) };
}

function toFlatOutputs(
  node: NewNode,
  result: AddNodesResult,
  state: StackState | undefined,
): FlatOutputs {
  const { name = "", role, cloud = "edge" } = node;
  const info = result.nodes?.[name];
  const address = info?.publicAddress ?? null;
  const machine = state?.resources.find(
    ({ urn, id }) => id === info?.instanceId && nodeOfUrn(urn) === name,
  );
  const byCloud: Record<string, FlatOutputs> = {
    edge: { edge_device_ip: "host" in node ? node.host : null },
    aws: { instance_status: info?.instanceId ?? null },
    openstack: {
      instance_power_state: (machine?.outputs?.powerState as string | undefined) ?? null,
    },
  };
  return {
    cluster_name: result.clusterName,
    resource_name: name,
    k3s_role: role,
    master_ip: result.masterIp ?? null,
    k3s_token: state?.outputs.k3sToken ?? null,
    worker_ip: role === "worker" ? address : null,
    ha_ip: role === "ha" ? address : null,
    ...byCloud[cloud],
  };
}
