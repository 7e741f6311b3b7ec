import type { remote } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import * as k3s from "../../core/k3s/config";
import { type ScriptData, scriptResult } from "../../core/host/script";
import { hostData, serviceData } from "../../core/host/node-data";
import { preflight, preflightData } from "../../core/host/preflight";
import type { K3sConfig, Proxy, Registries, Role } from "../../core/spec/schema";
import { throttled } from "../../core/host/throttle";
import type { RemoteShell } from "../../core/host/runner";
import { nodeTypes } from "../../core/state/names";
import type { ClusterIdentity } from "../cluster-identity";
import { directShell } from "./direct-shell";
import { hostCommand, type Shell } from "./host-command";
import { promiseOf } from "../known-values";
import type { Machine } from "./machine";
import { checkNetwork } from "./network-check";
import { pinConnection, storedConnection } from "./pinned-connection";
import { throwForUser } from "../user-error";

type Step = (shell: RemoteShell) => Promise<void>;

export interface NodeArgs {
  /** The host to put k3s on. */
  readonly machine: Machine;
  /** The node's name in Kubernetes. @default the resource's name */
  readonly nodeName?: string | undefined;
  /** k3s's config.yaml keys, over the cluster's. */
  readonly config?: K3sConfig | undefined;
  /** Taints to register with, as `key=value:Effect`. The Roster applies later changes. */
  readonly taints?: readonly string[] | undefined;
  /** k3s's registries.yaml. */
  readonly registries?: Registries | undefined;
  /** An HTTP proxy for downloads and for k3s. */
  readonly proxy?: Proxy | undefined;
  /** On a server: false switches k3s's metrics-server off without a restart, and true on again. */
  readonly metricsServer?: boolean | undefined;
  /** A new value installs k3s again if it is missing, and restarts it. */
  readonly revision?: string | undefined;
  /** What Cluster does around the node's Commands in an update, never in a preview. */
  readonly steps?: {
    readonly beforeInstall: Step;
    readonly beforeStart: Step;
    readonly stagesFiles: boolean;
    /** Whether the node may be joining, and so has its network checked. */
    readonly joins?: Promise<boolean>;
    /** Whether the cluster has other nodes, which check the way to this one. */
    readonly awaitsOthers?: boolean;
  };
}

/** What sets the three roles apart. */
interface Membership {
  readonly role: Role;
  readonly identity: ClusterIdentity;
  readonly etcd: boolean;
  /** The config that founds or joins the cluster. */
  readonly config: pulumi.Input<Record<string, pulumi.Input<K3sConfig[string]>>>;
  /** The config of the cluster's servers. */
  readonly serverConfig: K3sConfig;
  /** An address of the server to join, known early, for the preflight. */
  readonly serverAddress?: pulumi.Input<string | undefined>;
  /** A load balancer's name or address: servers put it in their certificates, and workers may join there. */
  readonly apiHost?: pulumi.Input<string> | undefined;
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
  /** Resolves once a node that has joined is known to reach the other pods and the API. */
  readonly networkChecked: Promise<void>;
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
    const { machine, proxy, revision, steps } = args;
    const { role, identity, serverConfig } = membership;
    const { clusterId, release, timeouts, reach } = identity;
    const node = (this.nodeName = args.nodeName ?? name);
    const settings = { name: node, role, clusterId, release, timeouts, proxy, revision };
    this.userConfig = k3s.layerConfigs(identity.config, args.config ?? {});

    const { connection, ignoreChanges } = pinConnection(name, node, machine, this);
    const firstShell = {
      node,
      connection,
      sudoPassword: machine.sudoPassword ?? machine.connection.password,
    };
    const onCloud = machine.id !== undefined;
    const hostSettings = {
      ...settings,
      userConfig: this.userConfig,
      serverConfig,
      privateAddress: machine.privateAddress,
      offline: steps?.stagesFiles ?? false,
    };
    const forHost = pulumi.output(hostSettings).apply(hostData);
    const forPreflight = pulumi
      .output({
        ...hostSettings,
        backend: k3s.flannelBackend(reach, serverConfig),
        etcd: membership.etcd,
        serverAddress: membership.serverAddress,
        onCloud,
      })
      .apply(preflightData);
    const home = machine.id ?? machine.generation;
    const host: remote.Command = hostCommand(
      `${name}/host`,
      {
        shell: firstShell,
        script: "host",
        actions: { create: "install", delete: onCloud ? undefined : "uninstall" },
        triggers: home === undefined ? undefined : [home],
        data: forHost,
      },
      {
        parent: this,
        dependsOn: after(
          steps?.beforeInstall ?? preflight,
          firstShell,
          [forHost, forPreflight],
          machine.ready ?? [],
          () => host,
        ),
        ignoreChanges,
        deleteBeforeReplace: true,
      },
    );
    const stored = storedConnection(host);
    this.shell = { ...firstShell, connection: stored };
    this.hostKey = stored.hostKey;

    const addresses = pulumi
      .all([host.stdout, machine.publicAddress])
      .apply(([stdout, publicAddress]) => ({
        ...k3s.nodeAddresses(scriptResult(stdout, "address")?.split(" ") ?? [], publicAddress),
        privateInterface: scriptResult(stdout, "interface"),
      }));
    this.privateAddress = addresses.apply(({ privateAddresses }) => privateAddresses[0] ?? "");
    this.publicAddress = addresses.apply(({ publicAddresses }) => publicAddresses[0] ?? "");

    const config = pulumi
      .output({
        addresses,
        clusterId,
        host: machine.connection.host,
        apiHost: membership.apiHost,
        providerId: machine.providerId,
        membership: membership.config,
      })
      .apply(({ addresses, ...resolved }) =>
        k3s.nodeConfig({
          ...addresses,
          ...resolved,
          name: node,
          role,
          reach,
          taints: args.taints ?? [],
          clusterConfig: identity.config,
          nodeConfig: args.config ?? {},
        }),
      );
    const forService = pulumi
      .output({
        ...settings,
        config,
        serverConfig,
        metricsServer: args.metricsServer,
        registries: args.registries,
        token: identity.token,
        secret: identity.secret,
        machineId: machine.id,
        behindBalancer: membership.apiHost !== undefined,
      })
      .apply(serviceData);
    this.service = hostCommand(
      `${name}/service`,
      {
        shell: this.shell,
        script: role === "worker" ? "service" : "server",
        actions: { create: "start", update: "reconfigure" },
        data: forService,
      },
      {
        parent: this,
        dependsOn: after(
          steps?.beforeStart,
          this.shell,
          [forHost, forService],
          membership.after,
          () => this.service,
        ),
      },
    );

    this.networkChecked = checkNetwork(this, config, {
      joins: steps?.joins,
      serverConfig,
      isServer: role !== "worker",
      isUnreachableOnPurpose: reach === "public" && args.config?.["node-external-ip"] === null,
      awaitsOthers: steps?.awaitsOthers ?? false,
      readyLimit: timeouts.ready,
    });
  }
}

/**
 * `resources` as a Command's dependencies, known only once they exist, `step` has run, and any
 * jump host has room for the Command.
 */
function after(
  step: Step | undefined,
  shell: Shell,
  data: pulumi.Output<ScriptData>[],
  resources: readonly pulumi.Resource[],
  command: () => pulumi.Resource,
): pulumi.Input<pulumi.Resource[]> {
  if (pulumi.runtime.isDryRun()) return [...resources];
  const inputs = pulumi.output({ ...shell, data, exist: resources.map(({ urn }) => urn) });
  // A promise, so that state records no dependency that the preview did not show.
  return new Promise((resolve) => {
    inputs.apply(async (known) => {
      const all = known.data.reduce((merged, it) => ({ ...merged, ...it }));
      await step?.(directShell(known, all)).catch(throwForUser);
      void throttled(known.connection.proxy, () => {
        resolve([...resources]);
        return promiseOf(command().urn);
      });
    });
  });
}
