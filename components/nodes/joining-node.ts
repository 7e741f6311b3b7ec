import type * as pulumi from "@pulumi/pulumi";
import type { K3sConfig } from "../../core/spec/schema";
import type { ClusterIdentity } from "../cluster-identity";
import { K3sNode, type NodeArgs } from "./k3s-node";
import type { Addresses, JoinConfig, SharedEndpoint } from "./master-node";

/** What a node needs of the server that it joins: a MasterNode, or a ForeignServer. */
export interface Joinable {
  readonly identity: ClusterIdentity;
  readonly userConfig: K3sConfig;
  readonly routeAddress?: pulumi.Input<string | undefined>;
  readonly api?: SharedEndpoint | undefined;
  /** Done once it runs, unless it always has. */
  readonly service?: pulumi.Resource;
  joinConfig(role: "ha" | "worker", via?: Addresses, bypassesApi?: boolean): JoinConfig;
}

export interface JoiningNodeArgs extends NodeArgs {
  /** The server to join. */
  readonly master: Joinable;
  /**
   * The server that must be running before this node starts or restarts. Chain HaNodes through
   * it, since etcd takes one member at a time. Unlike `dependsOn`, it holds up no download.
   * @default the master
   */
  readonly after?: K3sNode | undefined;
  /** Another server to join, for when the master is down. */
  readonly via?: Addresses | undefined;
  /** For a worker that cannot reach the master's `api`: it joins a server itself. @default false */
  readonly bypassesApi?: boolean | undefined;
}

export abstract class JoiningNode extends K3sNode {
  protected constructor(
    role: "ha" | "worker",
    name: string,
    args: JoiningNodeArgs,
    opts: pulumi.ComponentResourceOptions | undefined,
  ) {
    const { master, after = master } = args;
    const { identity } = master;
    const membership = {
      role,
      identity,
      isBootstrap: false,
      etcd: role === "ha",
      config: master.joinConfig(role, args.via, args.bypassesApi),
      serverConfig: master.userConfig,
      serverAddress: master.routeAddress,
      apiHost: master.api?.host,
      after: after.service ? [after.service] : [],
    };
    super(name, args, membership, opts);
    this.registerOutputs();
  }
}
