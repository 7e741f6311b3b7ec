import type * as pulumi from "@pulumi/pulumi";
import { JoiningNode, type JoiningNodeArgs } from "./joining-node";

/** A further server, and member of etcd. Its master needs `ha: true`. */
export class HaNode extends JoiningNode {
  constructor(name: string, args: JoiningNodeArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ha", name, args, opts);
  }
}
