// The resources of a checked spec, and what a Cluster tells of them.
import * as pulumi from "@pulumi/pulumi";
import { requestedEncryption } from "../core/lifecycle/encryption";
import { clusterMarks } from "../core/lifecycle/node-state";
import { JumpHosts } from "../core/host/jump";
import { expiryWarning } from "../core/k3s/kubeconfig";
import type { Change } from "../core/lifecycle/safeguards";
import { foundingSettings, sharedSettings } from "../core/lifecycle/transitions";
import { balancerWait } from "../core/host/node-data";
import { awaitApi } from "../core/kube/api";
import { hasWorkloads } from "../core/spec/workload-schemas";
import { type ClusterFacts, clusterFacts } from "../core/manifests/facts";
import { filterEntries, shortDigest } from "../core/objects";
import { type PlannedNode, wantsEtcd } from "../core/spec/plan";
import type { Spec } from "../core/spec/schema";
import { type ClusterMemory, formerTokens } from "../core/state/cluster-state";
import { operationsOf, type UpdateOptions } from "../core/state/operation";
import { type NodeInfo, nodeInfos } from "../core/state/outputs";
import { guardAgainstLeftovers } from "./clouds/destroy-guard";
import { ClusterIdentity } from "./cluster-identity";
import { resourcesOf } from "./inputs/node-inputs";
import { internal } from "./internal";
import type { ClusterLifecycle } from "./nodes/cluster-lifecycle";
import { ClusterNodes } from "./nodes/cluster-nodes";
import { type InternalRosterArgs, Roster } from "./nodes/roster";
import type { ClusterWorkloads } from "./workloads/cluster-workloads";
import { tunnelledKubeconfig } from "./nodes/api-tunnel";
import { reachesApiBySsh } from "../core/spec/firewall";
import type { TailnetSpec } from "../core/spec/tailnet-schema";
import { isManagedCloud } from "../core/clouds";

export interface ClusterResourcesArgs {
  readonly clusterName: string;
  readonly spec: Spec;
  /** The nodes to register, servers before workers. */
  readonly plans: readonly PlannedNode[];
  readonly memory: ClusterMemory | undefined;
  readonly tailnet: TailnetSpec | undefined;
  readonly update: UpdateOptions & Pick<Change, "abandoned">;
  /** For a targeted update: nodes that are not in `spec` and must not be retired. */
  readonly unsettledNodes: readonly string[] | undefined;
  readonly workloads: ClusterWorkloads | undefined;
}

export interface ClusterOutputs {
  readonly clusterId: pulumi.Output<string>;
  readonly masterIp: pulumi.Output<string>;
  readonly apiEndpoint: pulumi.Output<string>;
  readonly k3sVersion: pulumi.Output<string>;
  readonly nodes: pulumi.Output<Record<string, NodeInfo>>;
  readonly kubeconfig: pulumi.Output<string>;
  readonly k3sToken: pulumi.Output<string>;
  readonly facts: pulumi.Output<ClusterFacts>;
  readonly memory: pulumi.Output<ClusterMemory>;
}

export function registerClusterResources(
  name: string,
  args: ClusterResourcesArgs,
  parent: pulumi.Resource,
): ClusterOutputs {
  const { clusterName, spec, plans, memory, update, unsettledNodes, workloads, tailnet } = args;
  const { reach, timeouts, maxUnavailable } = spec;
  const { operation } = update;
  const jumpHosts = new JumpHosts(memory, pulumi.runtime.isDryRun());
  const identity = new ClusterIdentity(
    name,
    {
      ...spec.k3s,
      clusterName,
      reach,
      timeouts,
      maxUnavailable,
      ...{ [internal]: { ...update, spec, memory, jumpHosts } },
    },
    { parent },
  );
  // k3s never goes back to SQLite, and dropping the key would restart the master.
  const etcd =
    wantsEtcd(spec) ||
    memory?.etcd === true ||
    (operation?.kind === "restore" && operation.backup?.etcd === true);
  const members = new ClusterNodes(
    name,
    { spec, plans, identity, etcd, memory, update, jumpHosts, tailnet },
    parent,
  );
  const { bootstrap: master, servers, serverRoles } = members;
  const nodes = pulumi.output(members.memories);
  const finalNodes = pulumi.output(members.finalMemories());
  const epoch = rosterEpoch(identity[internal].lifecycle);
  const { shell } = master;
  const roster =
    shell &&
    new Roster(
      name,
      {
        master: Object.assign(master, { shell }),
        server: servers.get(serverRoles.leader ?? ""),
        wanted: spec.nodes ?? {},
        machines: pulumi.output(members.machineIds),
        after: members.settled(),
        allowDataLoss: spec.allowDataLoss,
        ...{
          [internal]: {
            epoch,
            cloudLabels: members.cloudLabels(),
            unsettled: unsettledNodes,
            etcdMembers: memory?.etcd
              ? Object.keys(filterEntries(memory.nodes, ({ role }) => role !== "worker"))
              : [],
            restores: operation?.kind === "restore",
            // A request names all that it retires, and the safeguards have seen those.
            inspected: memory && {
              nodes: Object.keys(memory.nodes),
              all: unsettledNodes !== undefined,
            },
          } satisfies InternalRosterArgs,
        },
      },
      { parent },
    );
  const kubeconfig = reachesApiBySsh(spec)
    ? tunnelledKubeconfig(spec, members, identity.clusterId)
    : master.kubeconfig;
  // With no login on a foreign server, a node is done once its k3s runs.
  const done = roster?.done ?? finalNodes.apply(() => true);
  // The guard outlasts the last node on a cloud, since its deletion says that the whole cluster goes.
  const usedClouds =
    memory?.usedClouds ??
    [spec.nodes, memory?.nodes]
      .flatMap((it) => Object.values<{ cloud: string }>(it ?? {}))
      .some(({ cloud }) => isManagedCloud(cloud));
  // A cluster that k3span did not build lives on.
  if (usedClouds && !spec.join)
    guardAgainstLeftovers(name, kubeconfig, { parent, dependsOn: resourcesOf(done) });
  kubeconfig.apply((text) => {
    const warning = text && expiryWarning(text);
    if (warning) void pulumi.log.warn(warning, parent);
  });
  const { version } = identity[internal];
  const known = pulumi.output({ nodes, version, front: serverRoles.bootstrap?.name });
  const built = {
    identity,
    kubeconfig:
      spec.apiLoadBalancer && !memory && hasWorkloads(spec) ? onceBalanced(kubeconfig) : kubeconfig,
    known,
    nodesReady: done,
  };
  const releases = workloads ? workloads.register(name, built, parent) : memory?.releases;

  return {
    clusterId: identity.clusterId,
    facts: pulumi.unsecret(known.apply((it) => clusterFacts(clusterName, spec, it))),
    apiEndpoint: master.apiEndpoint,
    masterIp: master.publicAddress,
    k3sVersion: identity.release,
    kubeconfig,
    k3sToken: spec.join ? pulumi.secret(spec.join.token ?? "") : identity.token,
    nodes: pulumi.unsecret(done.apply(() => finalNodes).apply(nodeInfos)),
    memory: pulumi.secret(
      done.apply(() =>
        pulumi.output({
          clusterId: identity.clusterId,
          token: identity.token,
          agentToken: identity.agentToken,
          formerTokens: identity.token.apply((token) => formerTokens(memory, token)),
          secretsEncryption: spec.join
            ? undefined
            : (requestedEncryption(spec) ?? identity.encryptsSecrets),
          version,
          etcd,
          founding: foundingSettings(spec),
          namePrefix: members.clouds.prefix,
          pinnedIds: withoutEmpty(members.clouds.pinnedIds),
          usedClouds: usedClouds || undefined,
          joined: members.joined,
          tailnet: tailnet && { loginServer: tailnet.loginServer, apiKey: tailnet.apiKey },
          apiVip: spec.apiVip,
          shared: sharedSettings(spec),
          caHash: "caHash" in master ? master.caHash : "",
          front: serverRoles.bootstrap?.name,
          lead: serverRoles.leader,
          epoch,
          ...clusterMarks(memory, update),
          releases,
          jumpKeys: jumpHosts.keys,
          nodes: finalNodes,
        }),
      ),
    ),
  };
}

/** A new balancer forwards nothing for minutes. If it never does, the first real call says so. */
function onceBalanced(kubeconfig: pulumi.Output<string>): pulumi.Output<string> {
  return kubeconfig.apply(async (text) => {
    if (!pulumi.runtime.isDryRun()) await awaitApi(text, balancerWait);
    return text;
  });
}

function withoutEmpty(bySite: Record<string, Record<string, string>>): ClusterMemory["pinnedIds"] {
  const kept = filterEntries(bySite, (ids) => Object.keys(ids).length > 0);
  return Object.keys(kept).length > 0 ? kept : undefined;
}

/** Is new when the roster must look again: a node may have been left cordoned, or have a new Node. */
async function rosterEpoch({
  update,
  cleared,
  nodes,
}: ClusterLifecycle): Promise<string | undefined> {
  const { memory } = update;
  const epoch = operationsOf(update).at(-1)?.id ?? (await cleared).openId ?? memory?.epoch;
  const wereBehind = nodes.filter(({ name }) => memory?.nodes[name]?.behind);
  const outcomes = await Promise.all(wereBehind.map(({ outcome }) => outcome));
  return outcomes.some(({ behind }) => !behind) ? shortDigest(`after ${epoch}`) : epoch;
}
