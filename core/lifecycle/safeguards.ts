// What is asked of a running cluster before an update changes anything in it, and in its preview.
import pLimit from "p-limit";
import { machineChange } from "./machines";
import { K3spanError, messageOf } from "../errors";
import { installData } from "../host/node-data";
import { preflightData } from "../host/preflight";
import { throttled } from "../host/throttle";
import { plannedNodes } from "../spec/plan";
import { acceptLosses, type Holdings, holdingsOf } from "./holdings";
import { hostSettingsOf } from "./host-settings";
import type { UpdateOptions } from "../state/operation";
import { apiServer } from "./servers";
import type { NodeShells } from "./shells";
import { refuseToStrand } from "./version-skew";
import { selectServers } from "./server-roles";

export interface Change extends UpdateOptions {
  /** The release that the cluster is to run. */
  readonly release: string;
  /** Nodes that leave although the last update did not know them, as after a failed add. */
  readonly abandoned?: readonly string[] | undefined;
  /** In a preview, a host that does not answer is only a warning. */
  readonly isPreview: boolean;
}

export interface Inspection {
  readonly warnings: string[];
  /** What the nodes hold that leave, or get another machine. */
  readonly holdings?: Holdings | undefined;
}

/** Rejects if the change would lose a volume, or take a host to a release that it cannot run. */
export async function inspectChange(shells: NodeShells, change: Change): Promise<Inspection> {
  const [losses] = await Promise.all([
    inspectLosses(shells, change),
    checkHostsForUpgrade(shells, change),
    checkNewVip(shells, change),
  ]);
  return losses;
}

async function inspectLosses(shells: NodeShells, change: Change): Promise<Inspection> {
  const { spec, memory } = shells;
  const leaving = Object.keys(memory.nodes).filter((name) => !spec.nodes?.[name]);
  const replaced = plannedNodes(spec)
    .filter((node) => machineChange(node, memory.nodes[node.name], change) === "replace")
    .map(({ name }) => name);
  const nodes = [...leaving, ...replaced, ...(change.abandoned ?? [])];
  // A restore names the nodes that are gone, and has no API to ask.
  if (nodes.length === 0 || change.operation?.kind === "restore") return { warnings: [] };

  let holdings: Holdings;
  try {
    const server = await apiServer(shells, { waitSeconds: change.isPreview ? 0 : 3 });
    if (!server) return { warnings: [] };
    holdings = await holdingsOf(server, nodes);
  } catch (error) {
    if (!change.isPreview || !(error instanceof K3spanError)) throw error;
    const warning = `No server could say which volumes are on ${nodes.join(", ")}. The update asks again.`;
    return { warnings: [warning] };
  }
  return { holdings, warnings: acceptLosses(holdings, spec.allowDataLoss) };
}

/** The servers restart for it one by one, so all are asked before the first does. */
async function checkNewVip(shells: NodeShells, change: Change): Promise<void> {
  const { spec, memory } = shells;
  const { apiVip: address } = spec;
  if (!address || address === memory.apiVip) return;
  const { bootstrap } = selectServers(spec, memory, change);
  const servers = plannedNodes(spec).filter(
    ({ name, role }) => role !== "worker" && memory.nodes[name],
  );
  for (const server of servers) {
    // The bootstrap server gets it first, so it alone can tell another's use from an unfinished update's.
    const vip = { address, isNew: server.name === bootstrap?.name };
    const settings = { ...hostSettingsOf(server, spec, memory), vip };
    const shell = await shells.of(server, { ...installData(settings), ...preflightData(settings) });
    await shell.run("preflight", "check-vip").catch((error: K3spanError) => {
      if (error.code !== "unreachable") throw new K3spanError("refused", error.message);
      // A preview names the hosts that do not answer in their plans.
      if (!change.isPreview) throw error;
    });
  }
}

/** An upgrade cannot be undone, so it begins only once every host that answers is known to take it. */
async function checkHostsForUpgrade(shells: NodeShells, change: Change): Promise<void> {
  const { spec, memory } = shells;
  const { release, isPreview } = change;
  if (release === memory.version.release) return;
  const staying = plannedNodes(spec).filter((node) => {
    const was = memory.nodes[node.name];
    return was && machineChange(node, was, change) !== "replace";
  });

  refuseToStrand(
    memory,
    staying.map(({ name }) => name),
    release,
  );

  const limit = pLimit(32);
  const results = await Promise.allSettled(
    staying.map((node) =>
      limit(async () => {
        const settings = hostSettingsOf(node, spec, memory, release);
        const shell = await shells.of(node, {
          ...installData(settings),
          ...preflightData(settings),
        });
        // What fixHosts mends comes later, and is checked then.
        const action = (node.fixHost ?? spec.fixHosts) ? "check-release" : "check";
        if (
          node.role === "worker" &&
          (await throttled(shell.connection.proxy, () => shell.silence()))
        )
          return;
        await shell.run("preflight", action);
      }),
    ),
  );
  const failures = results.flatMap((it) => (it.status === "rejected" ? [it.reason as Error] : []));
  const isSilence = (error: Error): boolean => (error as K3spanError).code === "unreachable";
  // A preview names the hosts that do not answer in their plans.
  if (failures.length === 0 || (isPreview && failures.every(isSilence))) return;
  throw new K3spanError(
    failures.every(isSilence) ? "unreachable" : "refused",
    [
      `The upgrade to ${release} cannot go ahead, and no host was changed.`,
      ...failures.map(messageOf),
    ].join("\n"),
  );
}
