import { nodeOfUrn, resourceTypes } from "../../../core/state/names";
import type { Context } from "../../context";
import type { Finding } from "../../status/judge";
import { askClouds } from "../../status/machines";
import { deletedDomains } from "../../status/virtual-machines";
import {
  checkNodes,
  maintain,
  type MaintenanceOptions,
  type MaintenanceResult,
  newHostKeys,
  type TrustOptions,
} from "./maintenance";
import { asNodeName } from "../../names";
import { status } from "../inspect/status";

export interface RepairOptions extends MaintenanceOptions, TrustOptions {
  /** @default those in which `status` finds something that a repair mends */
  readonly names?: readonly string[] | undefined;
}

const mended: readonly Finding["code"][] = [
  "stopped",
  "vanished",
  "off",
  "config-edited",
  "version",
  "not-ready",
];

export function repair(context: Context, options: RepairOptions): Promise<MaintenanceResult> {
  return maintain(context, "repair", options, async (cluster, workspace) => {
    const { state, record } = cluster;
    const named = options.names?.map(asNodeName) ?? [];
    checkNodes(cluster, named);
    const problems = named.length > 0 ? [] : (await status(context, options)).problems;
    const having = (...codes: Finding["code"][]): string[] =>
      cluster.nodes.filter((name) =>
        problems.some(({ node, code }) => node === name && codes.includes(code)),
      );

    const silent = having("unreachable");
    const candidates = [...named, ...having(...mended, "unreachable")];
    const hostKeys = await newHostKeys(context, cluster, candidates, options);
    // A machine on a cloud may only have a new address, which its cloud can tell.
    const lost = silent.filter(
      (name) => !hostKeys[name] && record.memory.nodes[name]?.cloud === "edge",
    );
    for (const node of lost) {
      const step = "does not answer, so it is not repaired. Start it, or remove it with --force.";
      context.report({ node, step, state: "warning" });
    }
    const nodes = candidates.filter((name) => !lost.includes(name));
    if (nodes.length === 0) return undefined;
    const refresh = state.resources
      .map(({ urn }) => urn)
      .filter(
        (urn) => urn.includes(`${resourceTypes.machine}$`) && nodes.includes(nodeOfUrn(urn) ?? ""),
      );
    // A virtual machine's life is that of its claim.
    const replace = (await deletedDomains(context, state, nodes)).flatMap(
      (name) => state.partOf(name, "claim")?.urn ?? [],
    );
    const fates = await askClouds(workspace, options.cluster, state, nodes);
    const started = nodes.filter((name) => fates.get(name) === "off");
    return { operation: { kind: "repair", nodes, hostKeys, started }, refresh, replace };
  });
}
