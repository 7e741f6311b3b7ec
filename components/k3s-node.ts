import * as pulumi from "@pulumi/pulumi";
import * as k3s from "../core/k3s/config";
import { scriptResult } from "../core/k3s/host-script";
import { digest } from "../core/records";
import type { K3sConfig, Role } from "../core/spec/schema";
import { nodeTypes } from "../core/stack/names";
import type { ClusterIdentity } from "./cluster-identity";
import { hostCommand, type Shell } from "./host-command";
import type { Machine } from "./machine";
import { pinConnection, pinnedKeyOf } from "./pinned-connection";

export interface NodeArgs {
  /** The host to put k3s on. */
  readonly machine: Machine;
  /** The node's name in Kubernetes. @default the resource's name */
  readonly nodeName?: string | undefined;
  /** k3s's config.yaml keys, over the cluster's. */
  readonly config?: K3sConfig | undefined;
  /** Taints to register with, as `key=value:Effect`. The Roster applies later changes. */
  readonly taints?: readonly string[] | undefined;
}

/** What sets the three roles apart. */
interface Membership {
  readonly role: Role;
  readonly identity: ClusterIdentity;
  /** The config that founds or joins the cluster. */
  readonly config: pulumi.Input<Record<string, pulumi.Input<K3sConfig[string]>>>;
  /** The config of the cluster's servers. */
  readonly serverConfig: K3sConfig;
  /** An address of the server to join, known early, for the preflight. */
  readonly serverAddress?: pulumi.Input<string | undefined>;
  /** A load balancer's name or address: servers put it in their certificates, and workers may join there. */
  readonly apiHost?: pulumi.Input<string> | undefined;
  /** For a server: the kubeconfig with which it retires its machine's predecessor. */
  readonly adminKubeconfig?: pulumi.Input<string | undefined>;
  /** What must be running before this node starts. */
  readonly after: readonly pulumi.Resource[];
}

/**
 * A node is two Commands. `host` checks the machine and installs k3s, and waits for no other node.
 * `service` configures and starts it. So a join that fails still leaves a resource that uninstalls.
 */
export abstract class K3sNode extends pulumi.ComponentResource {
  readonly nodeName: string;
  /** The address that k3s uses on the node's own network. */
  readonly privateAddress: pulumi.Output<string>;
  /** The address that nodes on other networks use. */
  readonly publicAddress: pulumi.Output<string>;
  /** The pinned SSH host key. */
  readonly hostKey: pulumi.Output<string | undefined>;
  /** Done once k3s runs on the node. */
  readonly service: pulumi.CustomResource;
  /** Runs further scripts on the host, under the pinned key. */
  readonly shell: Shell;
  /** The cluster's config with the node's own over it. */
  readonly userConfig: K3sConfig;

  protected constructor(
    name: string,
    args: NodeArgs,
    membership: Membership,
    opts: pulumi.ComponentResourceOptions | undefined,
  ) {
    super(nodeTypes[membership.role], name, {}, opts);
    const { machine } = args;
    const { role, identity } = membership;
    const node = (this.nodeName = args.nodeName ?? name);
    const sudoPassword = machine.sudoPassword ?? machine.connection.password;
    const onCloud = machine.id !== undefined;
    const service = role === "worker" ? "k3s-agent" : "k3s";
    this.userConfig = k3s.layerConfigs(identity.config, args.config ?? {});
    const dataDir = k3s.dataDir(this.userConfig);

    const { connection, ignoreChanges } = pinConnection(name, node, machine, this);
    const host = hostCommand(
      `${name}/host`,
      {
        shell: { node, connection, sudoPassword },
        script: "host",
        actions: { create: "install", delete: onCloud ? undefined : "uninstall" },
        triggers: machine.id === undefined ? undefined : [machine.id],
        data: {
          owner: pulumi.interpolate`${identity.clusterId} ${node} (${role})`,
          service,
          k3s_command: role === "worker" ? "agent" : "server",
          version: identity.release,
          data_dir: dataDir,
          private_address: machine.privateAddress,
          server_address: membership.serverAddress,
          wireguard: k3s.needsWireGuard(identity.reach, membership.serverConfig),
          on_cloud: onCloud,
          time_limit: identity.timeouts.install,
        },
      },
      { parent: this, dependsOn: [...(machine.ready ?? [])], ignoreChanges },
    );
    this.shell = { node, connection: host.connection, sudoPassword };
    this.hostKey = pinnedKeyOf(host.connection);
    this.privateAddress = host.stdout.apply((stdout) => scriptResult(stdout, "address") ?? "");
    this.publicAddress = pulumi
      .all([machine.publicAddress, this.privateAddress])
      .apply(([publicAddress, privateAddress]) => publicAddress ?? privateAddress);

    const config = pulumi
      .output({
        clusterId: identity.clusterId,
        host: machine.connection.host,
        privateAddress: this.privateAddress,
        publicAddress: this.publicAddress,
        privateInterface: host.stdout.apply((stdout) => scriptResult(stdout, "interface")),
        apiHost: membership.apiHost,
        membership: membership.config,
      })
      .apply((resolved) =>
        k3s.nodeConfig({
          ...resolved,
          name: node,
          role,
          reach: identity.reach,
          taints: args.taints ?? [],
          clusterConfig: identity.config,
          nodeConfig: args.config ?? {},
        }),
      );
    this.service = hostCommand(
      `${name}/service`,
      {
        shell: this.shell,
        script: "service",
        actions: { create: "start", update: "reconfigure" },
        data: pulumi.all([config, identity.release]).apply(([values, release]) => ({
          service,
          role,
          config: k3s.renderConfig(values),
          fingerprint: k3s.restartFingerprint(values, release),
          data_dir: dataDir,
          kubeconfig: k3s.kubeconfigPath(values),
          server_url: k3s.configText(values, "server"),
          secrets: k3s.secretsIn(values).join("\n"),
          time_limit: identity.timeouts.start,
          // A balancer forwards only once its health checks have passed.
          server_wait: membership.apiHost ? 120 : 25,
          machine: machine.id,
          selector: pulumi.interpolate`${k3s.ownerLabel}=${identity.clusterId}`,
          admin_kubeconfig: onCloud ? membership.adminKubeconfig : undefined,
          // k3s admits a name only with the password that first claimed it.
          node_password: identity.secret.apply((secret) =>
            digest(`${node}\n${secret}`).slice(0, 32),
          ),
        })),
      },
      { parent: this, dependsOn: [...membership.after] },
    );
  }
}
