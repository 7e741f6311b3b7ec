import * as pulumi from "@pulumi/pulumi";
import { z } from "zod";
import {
  clusterData,
  hostData,
  installData,
  type Registration,
  serviceData,
} from "../../core/host/node-data";
import { preflightData, type PreflightSettings } from "../../core/host/preflight";
import * as k3s from "../../core/k3s/config";
import {
  hostFile,
  type HostFile,
  hostPackage,
  type HostPackage,
} from "../../core/spec/host-schemas";
import type { K3sConfig, Proxy, Registries, Role } from "../../core/spec/schema";
import { nodeTypes } from "../../core/state/names";
import type { ClusterIdentity } from "../cluster-identity";
import { internal, type WithInternal } from "../internal";
import { orExpected, secretWithoutDependencies } from "../known-values";
import { forUser, throwForUser } from "../user-error";
import type { Shell } from "./host-command";
import { bootTimeoutOf, type Machine } from "./machine";
import { checkNetwork } from "./network-check";
import { addressesInTailnet, addressesOf } from "./node-addresses";
import { nodeCommand } from "./node-command";
import { NodeLifecycle } from "./node-lifecycle";
import { pinConnection, storedConnection } from "./pinned-connection";
import { parse } from "../../core/spec/parse";
import type { TailnetArgs } from "./tailnet-args";
import { TailnetMember } from "./tailnet-member";
import { K3spanError } from "../../core/errors";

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
  /** Installed before k3s starts. */
  readonly packages?: readonly HostPackage[] | undefined;
  /** In place before k3s starts. */
  readonly files?: readonly NodeFile[] | undefined;
  /** On a server: false switches k3s's metrics-server off without a restart, and true on again. */
  readonly metricsServer?: boolean | undefined;
  /** A new value installs k3s again if it is missing, and restarts it. */
  readonly revision?: string | undefined;
}

/** A file on a node's host. */
export interface NodeFile extends Omit<HostFile, "source" | "content"> {
  readonly content?: pulumi.Input<string> | undefined;
}

/** A Cluster makes a node's lifecycle before its machine, which may have to wait for a drain. */
export interface InternalNodeArgs {
  readonly lifecycle: NodeLifecycle;
  /** Of an adopted node. */
  readonly password?: string | undefined;
  readonly registration?: pulumi.Output<Registration> | undefined;
  readonly tailnet?: TailnetArgs | undefined;
  /** On a server: the API's virtual address, and whether no other server can have it yet. */
  readonly vip?: PreflightSettings["vip"];
}

/** What sets the three roles apart. */
interface Membership {
  readonly role: Role;
  readonly identity: ClusterIdentity;
  readonly isBootstrap: boolean;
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

/** A machine that has shown its key lets the login in this much later at most, in seconds. */
const keyToLogin = 90;

/**
 * A node is two Commands. `host` claims the machine and installs k3s, and waits for no other node.
 * `service` configures and starts it, and so a join that fails still leaves a resource that
 * uninstalls. Upgrades and all else that disturbs a running node are planned in their hooks.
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
  readonly [internal]: NodeLifecycle;

  protected constructor(
    name: string,
    args: NodeArgs,
    membership: Membership,
    opts: pulumi.ComponentResourceOptions | undefined,
  ) {
    super(nodeTypes[membership.role], name, {}, opts);
    const { machine, proxy, revision } = args;
    const { role, identity, serverConfig, isBootstrap, etcd } = membership;
    const { clusterId, release, timeouts, reach } = identity;
    const { lifecycle: cluster } = identity[internal];
    const node = (this.nodeName = args.nodeName ?? name);
    const fromCluster = (args as WithInternal<NodeArgs, InternalNodeArgs>)[internal];
    const lifecycle = (this[internal] =
      fromCluster?.lifecycle ??
      new NodeLifecycle(cluster, {
        name: node,
        role,
        isBootstrap,
        etcd,
        marks: { repaired: revision },
        hasProviderId: machine.providerId !== undefined,
      }));
    const settings = { name: node, role, clusterId, release, timeouts, proxy, ...lifecycle.marks };
    this.userConfig = k3s.layerConfigs(identity.config, args.config ?? {});

    const { connection: direct, ignoreChanges } = pinConnection(
      name,
      node,
      machine,
      this,
      (error) => lifecycle.noteSilence(error),
    );
    const home = machine.id ?? machine.generation;
    // The id outlives the hosts that are claimed with it, also in a destroy that fails.
    const prerequisites = [identity.lifetime, ...(machine.ready ?? [])];
    if (reach === "tailnet" && !fromCluster?.tailnet)
      throwForUser(
        new K3spanError("invalid-input", `node ${node}: reach: tailnet takes a Cluster.`),
      );
    const member = (lifecycle.tailnet =
      fromCluster?.tailnet &&
      new TailnetMember(
        name,
        { ...fromCluster.tailnet, lifecycle, clusterId, direct, home, after: prerequisites },
        this,
      ));
    const connection = member?.connection ?? direct;
    const usesOwnNetwork = !member || role !== "worker";
    const sudoPassword = machine.sudoPassword ?? machine.connection.password;
    const onCloud = machine.id !== undefined;
    const hostSettings = {
      ...settings,
      userConfig: this.userConfig,
      serverConfig,
      privateAddress: usesOwnNetwork ? machine.privateAddress : undefined,
      offline: cluster.update.spec?.k3s?.source !== undefined,
    };
    const bootTimeout = bootTimeoutOf(machine);
    lifecycle.attach({
      resource: this,
      machineId: machine.id,
      loginWait: machine.connection.hostKey ? bootTimeout : bootTimeout && keyToLogin,
      data: pulumi
        .output({
          ...hostSettings,
          backend: k3s.flannelBackend(reach, serverConfig),
          serverAddress: usesOwnNetwork ? membership.serverAddress : undefined,
          vip: fromCluster?.vip,
          etcd,
          onCloud,
          sudoPassword,
        })
        .apply((known) => ({
          ...clusterData(known),
          ...installData(known),
          ...preflightData(known),
        })),
    });

    const host = nodeCommand(
      `${name}/host`,
      {
        shell: { node, connection, sudoPassword },
        script: "host",
        actions: { create: "install", delete: onCloud ? undefined : "uninstall" },
        triggers: home === undefined ? undefined : [home],
        data: pulumi.output(hostSettings).apply(hostData),
        after: member ? [...prerequisites, member.command] : prerequisites,
        outlivedBy: member?.outlivedBy(),
        admit: (wanted) => lifecycle.admitHost(wanted),
      },
      {
        parent: this,
        hooks: cluster.hooks.before(`${name}/host`, (change) => lifecycle.beforeHost(change)),
        ignoreChanges,
        deleteBeforeReplace: true,
        // Until the roster exists, nothing else would keep `pulumi destroy` from uninstalling it.
        ...(lifecycle.isAdopting && { protect: true }),
      },
    );
    member?.host.resolve(host);
    const stored = storedConnection(host);
    this.shell = { node, connection: stored, sudoPassword };
    this.hostKey = stored.hostKey;

    const found = orExpected(host, host.stdout, () => lifecycle.expectedHostResult);
    const addresses = member
      ? addressesInTailnet(found, member.place, role)
      : addressesOf(found, machine.publicAddress);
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
        revision,
        config,
        serverConfig,
        registration: fromCluster?.registration,
        password: fromCluster?.password,
        ...provisionsOf(node, args),
        metricsServer: args.metricsServer,
        registries: args.registries,
        token: identity.token,
        secret: identity.secret,
        machineId: machine.id,
        behindBalancer: membership.apiHost !== undefined && !cluster.update.spec?.apiVip,
        isInTailnet: member !== undefined,
        vip: fromCluster?.vip?.address,
      })
      .apply(serviceData);
    const service = (this.service = nodeCommand(
      `${name}/service`,
      {
        shell: { ...this.shell, connection: secretWithoutDependencies(stored) },
        script: "service",
        actions: { create: "start" },
        data: forService,
        after: [host, ...membership.after],
        admit: (wanted) => lifecycle.admitService(wanted),
      },
      {
        parent: this,
        hooks: cluster.hooks.before(`${name}/service`, (change) => lifecycle.beforeService(change)),
      },
    ));

    lifecycle.follow(host, service, async () => {
      await member?.awaitRoute(timeouts.ready);
      await checkNetwork(this.shell, config, {
        isInTailnet: member !== undefined,
        serverConfig,
        isServer: role !== "worker",
        isUnreachableOnPurpose: reach === "public" && args.config?.["node-external-ip"] === null,
        awaitsOthers: cluster.nodes.length > 1,
        readyLimit: timeouts.ready,
      });
    });
  }
}

function provisionsOf(
  node: string,
  { files = [], packages = [] }: NodeArgs,
): { files: pulumi.Output<HostFile[]>; packages: HostPackage[] } {
  const checked = <T>(schema: z.ZodType<T>, items: unknown, key: string): T[] =>
    forUser(() => parse(z.array(schema), items, `"${key}" of node ${node}`));
  return {
    files: pulumi.output(files).apply((known) => checked(hostFile, known, "files")),
    packages: checked(hostPackage, packages, "packages"),
  };
}
