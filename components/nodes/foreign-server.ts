import * as pulumi from "@pulumi/pulumi";
import { K3spanError } from "../../core/errors";
import { clusterData } from "../../core/host/node-data";
import type { RemoteShell } from "../../core/host/runner";
import * as k3s from "../../core/k3s/config";
import { apiUrl } from "../../core/k3s/kubeconfig";
import type { K3sConfig } from "../../core/spec/schema";
import { resourceTypes } from "../../core/state/names";
import type { ClusterIdentity } from "../cluster-identity";
import { internal } from "../internal";
import { valueIfKnown } from "../known-values";
import { directShell } from "./direct-shell";
import type { Shell } from "./host-command";
import type { Joinable } from "./joining-node";
import type { Machine } from "./machine";
import { pinConnection, storedConnection } from "./pinned-connection";
import { serverAccess } from "./server-access";

export interface ForeignServerArgs {
  /** What the joining nodes share. Its `config` must be that of the server's cluster. */
  readonly identity: ClusterIdentity;
  /** The name or address that nodes and users reach the server by. */
  readonly host: string;
  /** The token that joins it. @default none, and no node can join */
  readonly token?: pulumi.Input<string> | undefined;
  /** A login there. @default none, and so no kubeconfig and no Roster */
  readonly machine?: Machine | undefined;
}

/** A k3s server that k3span did not build. Nodes can join it, and nothing on it is changed. */
export class ForeignServer extends pulumi.ComponentResource implements Joinable {
  readonly identity: ClusterIdentity;
  readonly userConfig: K3sConfig;
  readonly publicAddress: pulumi.Output<string>;
  readonly apiEndpoint: pulumi.Output<string>;
  /** The admin's kubeconfig, a secret; empty without a login. */
  readonly kubeconfig: pulumi.Output<string> = pulumi.secret("");
  /** Runs scripts on the server, under the pinned key. */
  readonly shell: Shell | undefined;
  private readonly token: pulumi.Output<string>;

  constructor(name: string, args: ForeignServerArgs, opts?: pulumi.ComponentResourceOptions) {
    super(resourceTypes.foreignServer, name, {}, opts);
    const { identity, host, machine } = args;
    const url = apiUrl(host, k3s.apiPort(identity.config));
    this.identity = identity;
    this.userConfig = identity.config;
    this.publicAddress = pulumi.output(host);
    this.apiEndpoint = pulumi.output(url);
    this.token = pulumi.secret(args.token ?? "");

    const { lifecycle } = identity[internal];
    lifecycle.canDrain = machine !== undefined;
    if (machine) {
      const sudoPassword = machine.sudoPassword ?? machine.connection.password;
      const { connection, ignoreChanges } = pinConnection(name, host, machine, this);
      const { command, kubeconfig } = serverAccess(
        name,
        {
          shell: { node: host, connection, sudoPassword },
          config: identity.config,
          clusterName: identity.clusterName,
          apiEndpoint: url,
        },
        { parent: this, ignoreChanges },
      );
      const shell = { node: host, connection: storedConnection(command), sudoPassword };
      this.shell = shell;
      this.kubeconfig = kubeconfig;
      lifecycle.servers.add(host, () => this.clusterShell(shell));
    }
    this.registerOutputs();
  }

  joinConfig(): Record<"server" | "token", pulumi.Output<string>> {
    return { server: this.apiEndpoint, token: this.token };
  }

  /** For the drains of the nodes that have joined. */
  private async clusterShell(login: Shell): Promise<RemoteShell> {
    const { clusterId, timeouts, config: userConfig } = this.identity;
    const known = await valueIfKnown(pulumi.output({ login, clusterId }));
    if (!known) throw new K3spanError("unreachable", `${login.node}: its login is not known yet.`);
    const { node: name, sudoPassword } = known.login;
    const node = { name, clusterId: known.clusterId, timeouts, userConfig, sudoPassword };
    return directShell(known.login, clusterData(node));
  }
}
