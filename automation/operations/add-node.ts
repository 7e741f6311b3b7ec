import { K3spanError } from "../../core/errors";
import { withoutUndefined } from "../../core/records";
import { checkSpec } from "../../core/spec/check";
import type { NodeInput, Spec, SpecInput } from "../../core/spec/schema";
import type { Context } from "../context";
import type { StackState } from "../engine/state";
import { type Workspace, withWorkspace } from "../engine/workspace";
import { applyNodeChange, checkChange } from "./change-nodes";
import {
  checkClusterName,
  clusterNames,
  type ClusterSummary,
  type DryRunOptions,
  summarize,
} from "./clusters";

/** A node, as under `k3span:nodes`. A master may bring its cluster's settings. */
export type AddNodeOptions = Readonly<NodeInput> & JoinOptions;

interface JoinOptions
  extends Readonly<Pick<SpecInput, "k3s" | "reach" | "timeouts">>, DryRunOptions {
  /** @default "default" for a master, else the backend's only cluster */
  readonly cluster?: string | undefined;
  /** The address of the master to join. It finds the cluster, or must be that of `cluster`. */
  readonly masterIp?: string | undefined;
  /** @default made from `host`, so that a retry adds the same node */
  readonly name?: string | undefined;
  /** Where a relative `ssh.keyPath` starts. @default the current folder */
  readonly baseDir?: string | undefined;
}

export interface AddNodeResult extends ClusterSummary {
  /** The node's name. */
  readonly name: string;
  /** False when the node was there already, with the same settings. */
  readonly added: boolean;
  /** Whether this call founded the cluster. */
  readonly founded: boolean;
  readonly dryRun: boolean;
}

export async function addNode(context: Context, options: AddNodeOptions): Promise<AddNodeResult> {
  const {
    cluster: named,
    masterIp,
    name: given,
    baseDir,
    dryRun = false,
    k3s,
    reach,
    timeouts,
    ...node
  } = options;
  const name = given ?? nameForHost("host" in node ? node.host : undefined);
  const input = withoutUndefined({ k3s, reach, timeouts, nodes: { [name]: node } });
  // As the record will hold it, so that a repeated call compares equal.
  const add = JSON.parse(
    JSON.stringify(checkSpec(input, baseDir ?? process.cwd(), { partial: true })),
  ) as Spec;
  const isMaster = add.nodes?.[name]?.role === "master";
  if (named !== undefined) checkClusterName(named);

  return withWorkspace(context, async (workspace) => {
    const cluster = named ?? (isMaster ? "default" : await clusterToJoin(workspace, masterIp));
    return workspace.whenFree(cluster, async () => {
      const state = await workspace.state(cluster);
      const founded = !state?.record;
      if (founded && !isMaster) {
        throw new K3spanError(
          "not-found",
          `Cluster ${cluster} has no master yet, so ${name} cannot join. Add a master first.`,
        );
      }
      if (!founded && masterIp && !hasServerAt(state, masterIp)) {
        throw new K3spanError(
          "refused",
          `${masterIp} is not a server of cluster ${cluster}, so ${name} was not added.`,
        );
      }
      checkChange(state, { add });
      const added = !state?.record?.memory.nodes[name];
      const outcome = { name, added, founded, dryRun };
      if (dryRun || !added) return { ...summarize(cluster, state?.outputs), ...outcome };

      if (!state) await workspace.create(cluster);
      const outputs = await applyNodeChange(workspace, cluster, state, { add });
      return { ...summarize(cluster, outputs), ...outcome };
    });
  });
}

function nameForHost(host: unknown): string {
  const words = typeof host === "string" ? host.toLowerCase().match(/[a-z0-9]+/g) : [];
  return ["edge", ...(words ?? [])].join("-").slice(0, 63).replace(/-$/, "");
}

async function clusterToJoin(workspace: Workspace, masterIp: string | undefined): Promise<string> {
  const names = await clusterNames(workspace);
  if (names.length <= 1) return names[0] ?? "default";
  for (const name of masterIp ? names : []) {
    if (hasServerAt(await workspace.state(name), masterIp)) return name;
  }
  throw new K3spanError("invalid-input", `Say which cluster the node joins: ${names.join(", ")}.`);
}

function hasServerAt(state: StackState | undefined, address: string | undefined): boolean {
  return Object.values(state?.outputs.nodes ?? {}).some(
    ({ role, host, publicAddress, privateAddress }) =>
      role !== "worker" && [host, publicAddress, privateAddress].some((own) => own === address),
  );
}
