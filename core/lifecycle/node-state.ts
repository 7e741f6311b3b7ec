// What each node carries from one update to the next.
import { shortDigest } from "../objects";
import type { Spec } from "../spec/schema";
import type { ClusterMemory, NodeMemory } from "../state/cluster-state";
import { lastOperation, operationsOf, restarts, type UpdateOptions } from "../state/operation";
import type { ServerRoles } from "./server-roles";

export type NodeState = Pick<
  NodeMemory,
  "revision" | "repaired" | "generation" | "via" | "rejoins" | "password"
> & {
  /** To pin in the place of the last one. */
  readonly newHostKey: string | undefined;
};

/** The ids of the last operations that every node goes through, also one that is away meanwhile. */
export function clusterMarks(
  memory: ClusterMemory | undefined,
  update: UpdateOptions,
): Pick<ClusterMemory, "certificates" | "restored"> {
  return {
    certificates: lastOperation(update, "rotate-certs")?.id ?? memory?.certificates,
    restored: lastOperation(update, "restore")?.id ?? memory?.restored,
  };
}

export function nodeStateOf(
  name: string,
  spec: Spec,
  memory: ClusterMemory | undefined,
  serverRoles: ServerRoles,
  update: UpdateOptions,
): NodeState {
  const { operation, probe } = update;
  const was = memory?.nodes[name];
  const restarting = operationsOf(update).filter((it) => restarts(it, name));
  const movedTo = probe?.moved[name];
  // A clone has the key of the host that it was made from.
  const generation = movedTo && shortDigest(`${movedTo} ${was?.generation}`);
  const mayBeEmpty = movedTo !== undefined || restarting.some((it) => "nodes" in it);
  // A replacement that was cut short is finished as a repair of whichever machine is there.
  const repair = restarting.findLast(
    (it) =>
      it.kind === "restore" || it.kind === "repair" || (it.kind === "replace" && it !== operation),
  );
  const restored = operation?.kind === "restore";
  const bootstrapIsDown = probe?.down.includes(serverRoles.bootstrap?.name ?? "") === true;
  const via = bootstrapIsDown && (!was || mayBeEmpty) ? serverRoles.leader : was?.via;
  return {
    revision: restarting.at(-1)?.id ?? generation ?? was?.revision,
    repaired: repair?.id ?? was?.repaired,
    generation: generation ?? was?.generation,
    via: !restored && via !== name && spec.nodes?.[via ?? ""] ? via : undefined,
    rejoins: (!restored && (mayBeEmpty || was?.rejoins)) || undefined,
    password: was?.password,
    newHostKey: restarting.findLast((it) => it.hostKeys?.[name])?.hostKeys?.[name] ?? movedTo,
  };
}
