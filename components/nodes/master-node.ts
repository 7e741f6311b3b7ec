import * as pulumi from "@pulumi/pulumi";
import * as k3s from "../../core/k3s/config";
import { apiUrl } from "../../core/k3s/kubeconfig";
import type { ClusterIdentity } from "../cluster-identity";
import { internal } from "../internal";
import { orExpected } from "../known-values";
import { K3sNode, type NodeArgs } from "./k3s-node";
import { serverAccess } from "./server-access";

export interface SharedEndpoint {
  readonly host: pulumi.Input<string>;
  /** @default the servers' own */
  readonly port?: number | undefined;
  /** Whether workers join through it. @default true */
  readonly joinThrough?: boolean;
}

/** The keys of config.yaml with which a node joins; null leaves one out. */
export type JoinConfig = Record<string, pulumi.Input<string | boolean | null>>;

export interface Addresses {
  readonly privateAddress: pulumi.Input<string>;
  readonly publicAddress: pulumi.Input<string>;
}

interface Rejoin {
  /** The peer's URL. */
  readonly server: string;
  readonly caHash: string;
}

export interface MasterNodeArgs extends NodeArgs {
  /** The cluster that this node founds. */
  readonly identity: ClusterIdentity;
  /** Keep the cluster's data in etcd, which HaNodes need, and not in SQLite. @default false */
  readonly ha?: boolean | undefined;
  /** A load balancer before the servers. @default none; the master's own address serves */
  readonly api?: SharedEndpoint | undefined;
  /** For the ha server that has taken over from a master that left. It stays an HaNode in state. */
  readonly successor?: boolean | undefined;
  /** Given when this server may have lost its data, and must then join a peer. */
  readonly rejoin?: pulumi.Input<Rejoin | undefined>;
}

/** The server that founds a cluster. */
export class MasterNode extends K3sNode {
  readonly identity: ClusterIdentity;
  /** The Kubernetes API's URL, by the balancer's address or else the one that SSH reaches. */
  readonly apiEndpoint: pulumi.Output<string>;
  /** The admin's kubeconfig, a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** An address that joining nodes must have a route to, known before k3s is installed. */
  readonly routeAddress: pulumi.Input<string | undefined>;
  readonly api: SharedEndpoint | undefined;
  /** Identifies the cluster's CA to a joining node. */
  readonly caHash: pulumi.Output<string>;

  constructor(name: string, args: MasterNodeArgs, opts?: pulumi.ComponentResourceOptions) {
    const { identity, machine, api } = args;
    const rejoin = pulumi.output(args.rejoin);
    const config = {
      server: rejoin.apply((peer) => peer?.server ?? null),
      token: pulumi
        .all([rejoin, identity.token])
        .apply(([peer, token]) => (peer ? k3s.secureToken(peer.caHash, "server", token) : token)),
      "agent-token": identity.agentToken,
      "cluster-init": args.ha ? true : null,
      "secrets-encryption": encryptionKey(identity),
    };
    const serverConfig = k3s.layerConfigs(identity.config, args.config ?? {});
    super(
      name,
      args,
      {
        role: args.successor ? "ha" : "master",
        identity,
        isBootstrap: true,
        etcd: args.ha ?? false,
        config,
        serverConfig,
        apiHost: api?.host,
        after: [],
      },
      opts,
    );
    this.identity = identity;
    this.api = api;
    this.routeAddress =
      identity.reach !== "public"
        ? (machine.privateAddress ?? machine.publicAddress)
        : machine.publicAddress;

    this.apiEndpoint = pulumi
      .output(api?.host ?? machine.connection.host)
      .apply((host) => apiUrl(host, api?.port ?? k3s.apiPort(serverConfig)));
    // Apart from `service`, so that a change to the master's config leaves these known in a preview.
    const access = serverAccess(
      name,
      {
        shell: this.shell,
        config: serverConfig,
        clusterName: identity.clusterName,
        apiEndpoint: this.apiEndpoint,
        triggers: { revision: args.revision },
      },
      { parent: this, dependsOn: [this.service] },
    );
    // Without this, a preview of a restart would know no other node's config.
    const { memory } = identity[internal].lifecycle.update;
    this.caHash = orExpected(access.command, access.caHash, () => memory?.caHash);
    this.kubeconfig = access.kubeconfig;
    this.registerOutputs();
  }

  /** The config with which another node joins. Servers join privately, as etcd talks that way. */
  joinConfig(role: "ha" | "worker", server: Addresses = this, bypassesApi = false): JoinConfig {
    const { reach, token, agentToken } = this.identity;
    const address = pulumi.output(
      role === "worker" && reach !== "private" ? server.publicAddress : server.privateAddress,
    );
    return {
      "agent-token": role === "ha" ? agentToken : null,
      "secrets-encryption": role === "ha" ? encryptionKey(this.identity) : null,
      server:
        role === "worker" && this.api && this.api.joinThrough !== false && !bypassesApi
          ? this.apiEndpoint
          : address.apply((host) => apiUrl(host, k3s.apiPort(this.userConfig))),
      token: pulumi
        .all([this.caHash, role === "ha" ? token : agentToken])
        .apply(([caHash, password]) =>
          k3s.secureToken(caHash, role === "ha" ? "server" : "node", password),
        ),
    };
  }
}

function encryptionKey({ encryptsSecrets }: ClusterIdentity): pulumi.Output<true | null> {
  return encryptsSecrets.apply((encrypts) => encrypts || null);
}
