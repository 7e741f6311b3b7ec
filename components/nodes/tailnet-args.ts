// What a Cluster knows of one node's place in its tailnet.
import * as pulumi from "@pulumi/pulumi";
import { podRange } from "../../core/k3s/config";
import { NodeShells } from "../../core/lifecycle/shells";
import { serverConfig } from "../../core/spec/plan";
import type { TailnetSpec } from "../../core/spec/tailnet-schema";
import type { Login } from "../../core/ssh/connect";
import type { NodeMemory } from "../../core/state/cluster-state";
import { mayMove } from "../../core/tailnet/ways";
import type { ClusterNodesArgs } from "./cluster-nodes";
import type { PreparedNode } from "./node-memory";
import type { TailnetMember } from "./tailnet-member";

export interface TailnetArgs {
  readonly settings: TailnetSpec;
  readonly podRange: string;
  /** Whether it is the first node of a new cluster. */
  readonly isFounder: boolean;
  readonly remembered: NodeMemory | undefined;
  /** False if its host has been repaired or exchanged since, and so may have another address. */
  readonly isAsRemembered: pulumi.Input<boolean>;
  /** For a worker that may be carried elsewhere: the server through which it is reached. */
  readonly gateway: TailnetMember | undefined;
  /** The ways to it that the record knows. */
  readonly knownLogin: Promise<Login> | undefined;
}

/** Undefined unless `reach` is tailnet. */
export function tailnetArgs(
  { spec, memory, jumpHosts, tailnet }: ClusterNodesArgs,
  { plan, state, machine, lifecycle }: PreparedNode,
  leader: TailnetMember | undefined,
): TailnetArgs | undefined {
  if (!tailnet) return undefined;
  const was = memory?.nodes[plan.name];
  const isSameHost = was !== undefined && state.generation === was.generation;
  // A machine with an id may be another by now.
  const mayHaveMoved = memory && isSameHost && mayMove(plan) && machine.id === undefined;
  return {
    settings: tailnet,
    podRange: podRange(serverConfig(spec)),
    isFounder: !memory && lifecycle.isBootstrap,
    remembered: was,
    isAsRemembered: pulumi
      .output(machine.id)
      .apply((id) => isSameHost && id === was.instanceId && state.repaired === was.repaired),
    gateway: mayMove(plan) ? leader : undefined,
    knownLogin: mayHaveMoved ? new NodeShells(spec, memory, jumpHosts).login(plan) : undefined,
  };
}
