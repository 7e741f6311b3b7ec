import type * as pulumi from "@pulumi/pulumi";
import { JoiningNode, type JoiningNodeArgs } from "./joining-node";

/** An agent. It holds the agent token only, never the servers'. */
export class WorkerNode extends JoiningNode {
  constructor(name: string, args: JoiningNodeArgs, opts?: pulumi.ComponentResourceOptions) {
    super("worker", name, args, opts);
  }
}
