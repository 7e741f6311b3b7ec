import type * as pulumi from "@pulumi/pulumi";
import { K3sNode, type NodeArgs } from "./k3s-node";
import type { MasterNode } from "./master-node";

export interface JoiningNodeArgs extends NodeArgs {
  /** The server to join. */
  readonly master: MasterNode;
  /**
   * The server that must be running before this node starts or restarts. Chain HaNodes through
   * it, since etcd takes one member at a time. Unlike `dependsOn`, it holds up no download.
   * @default the master
   */
  readonly after?: K3sNode | undefined;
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
      config: {
        ...master.joinConfig(role),
        "agent-token": role === "ha" ? identity.agentToken : null,
      },
      serverConfig: master.userConfig,
      serverAddress: master.routeAddress,
      apiHost: master.api?.host,
      adminKubeconfig: role === "ha" ? master.kubeconfig : undefined,
      after: [after.service],
    };
    super(name, args, membership, opts);
    this.registerOutputs();
  }
}
