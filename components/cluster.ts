import * as pulumi from "@pulumi/pulumi";
import type { UpdateOptions } from "../core/state/operation";
import type { Change } from "../core/lifecycle/safeguards";
import { cloudWarnings, credentialProblems } from "../core/clouds/rules";
import { problemsError } from "../core/errors";
import { requestedEncryption } from "../core/k3s/encryption";
import { expiryWarning } from "../core/k3s/kubeconfig";
import { type ClusterFacts, clusterFacts } from "../core/manifests/facts";
import { checkSpec } from "../core/spec/check";
import { configWarnings } from "../core/spec/config-rules";
import { type ClusterMemory, formerTokens } from "../core/state/cluster-state";
import { defaults, plannedNodes, wantsEtcd } from "../core/spec/plan";
import { serverWarnings } from "../core/spec/rules";
import type { SpecInput } from "../core/spec/schema";
import { checkTransition, foundingSettings, sharedSettings } from "../core/lifecycle/transitions";
import { resourceTypes } from "../core/state/names";
import { type NodeInfo, nodeInfos } from "../core/state/outputs";
import { ClusterIdentity } from "./cluster-identity";
import { ClusterNodes } from "./nodes/cluster-nodes";
import { ClusterWorkloads } from "./workloads/cluster-workloads";
import { Roster } from "./nodes/roster";
import { forUser, throwForUser } from "./user-error";

/** The keys of the stack's config (docs/configuration.md), and these. */
export interface ClusterArgs extends Readonly<SpecInput> {
  /** The cluster's name in its kubeconfig. @default the resource's name */
  readonly clusterName?: string | undefined;
  /** Where relative paths start. @default the current folder */
  readonly baseDir?: string | undefined;
  /**
   * The `memory` output of the last update. With it, known hosts are not contacted again and
   * harmful changes are refused in the preview; without it, the hosts refuse them.
   */
  readonly memory?: ClusterMemory | undefined;
  /** For a targeted update: the only workers to register. @default all */
  readonly onlyWorkers?: readonly string[] | undefined;
  /** For a targeted update: nodes that are not in `nodes` and must not be retired. */
  readonly sparedNodes?: readonly string[] | undefined;
  /** For a targeted update: register no workloads, and read none of their files. @default false */
  readonly withoutWorkloads?: boolean | undefined;
  /** What the `k3span` command asks for beyond the spec, and what was found on the hosts. */
  readonly update?: (UpdateOptions & Pick<Change, "abandoned">) | undefined;
}

/** A whole k3s cluster: its nodes, and the workloads on it. */
export class Cluster extends pulumi.ComponentResource {
  readonly clusterName: string;
  /** The master's address for other nodes and for users. */
  readonly masterIp: pulumi.Output<string>;
  readonly apiEndpoint: pulumi.Output<string>;
  readonly k3sVersion: pulumi.Output<string>;
  /** By name, once all are Ready. */
  readonly nodes: pulumi.Output<Record<string, NodeInfo>>;
  /** A secret. Known as soon as the master runs. */
  readonly kubeconfig: pulumi.Output<string>;
  /** The servers' token, a secret. */
  readonly k3sToken: pulumi.Output<string>;
  /** For the `cluster` of further Workloads. */
  readonly facts: pulumi.Output<ClusterFacts>;
  /** What the next update should be given as `memory`; a secret. */
  readonly memory: pulumi.Output<ClusterMemory>;

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    const {
      clusterName = name,
      baseDir = process.cwd(),
      memory,
      onlyWorkers,
      sparedNodes,
      withoutWorkloads,
      update = {},
      ...input
    } = args;
    // Everything is checked before anything is registered.
    const spec = forUser(() => checkSpec(input, baseDir, { running: memory !== undefined }));
    forUser(() => checkTransition(spec, memory, update));
    const workloads = withoutWorkloads
      ? undefined
      : forUser(() => new ClusterWorkloads(clusterName, spec, baseDir, memory));
    const plans = plannedNodes(spec).filter(
      (plan) => plan.role !== "worker" || (onlyWorkers?.includes(plan.name) ?? true),
    );
    const missing = credentialProblems(plans, process.env);
    if (missing.length > 0)
      throwForUser(problemsError("invalid-input", "Cloud credentials are missing", missing));

    super(resourceTypes.cluster, name, {}, opts);
    for (const warning of [
      ...configWarnings(spec),
      ...serverWarnings(spec),
      ...cloudWarnings(spec),
    ])
      void pulumi.log.warn(warning, this);

    const { reach, timeouts } = spec;
    const { operation } = update;
    const epoch = operation?.id ?? memory?.epoch;
    const identity = new ClusterIdentity(
      name,
      { ...spec.k3s, clusterName, reach, timeouts, memory, operation },
      { parent: this },
    );
    // k3s never goes back to SQLite, and dropping the key would restart the master.
    const etcd =
      wantsEtcd(spec) ||
      memory?.etcd === true ||
      (operation?.kind === "restore" && operation.backup?.etcd === true);
    const members = new ClusterNodes(name, { spec, plans, identity, etcd, memory, update }, this);
    const { front: master, byName, duties } = members;
    const nodes = pulumi.output(members.memories);
    const { shell } = master;
    const roster =
      shell &&
      new Roster(
        name,
        {
          master: Object.assign(master, { shell }),
          server: byName.get(duties.lead ?? ""),
          wanted: spec.nodes ?? {},
          machines: pulumi.output(members.machineIds),
          epoch,
          after: members.settled(),
          spared: sparedNodes,
          allowDataLoss: spec.allowDataLoss,
          // A request names all that it retires, and the safeguards have seen those.
          inspected: memory && {
            nodes: Object.keys(memory.nodes),
            revision: memory.rosterRevision,
            all: sparedNodes !== undefined,
          },
        },
        { parent: this },
      );
    // With no login on a foreign server, a node is done once its k3s runs.
    const done =
      roster?.done ??
      pulumi
        .all(
          [...byName.values()].map(({ service, networkChecked }) =>
            pulumi.all([service.id, networkChecked]),
          ),
        )
        .apply(() => true);
    master.kubeconfig.apply((kubeconfig) => {
      const warning = kubeconfig && expiryWarning(kubeconfig);
      if (warning) void pulumi.log.warn(warning, this);
    });
    const version = { requested: spec.k3s?.version ?? defaults.version, release: identity.release };
    const known = pulumi.output({ nodes, version, front: duties.front?.name });
    const built = { identity, kubeconfig: master.kubeconfig, known, nodesReady: done };
    const releases = workloads ? workloads.register(name, built, this) : memory?.releases;

    this.clusterName = clusterName;
    this.facts = pulumi.unsecret(known.apply((it) => clusterFacts(clusterName, spec, it)));
    this.apiEndpoint = master.apiEndpoint;
    this.masterIp = master.publicAddress;
    this.k3sVersion = identity.release;
    this.kubeconfig = master.kubeconfig;
    this.k3sToken = spec.join ? pulumi.secret(spec.join.token ?? "") : identity.token;
    this.nodes = pulumi.unsecret(done.apply(() => nodes).apply(nodeInfos));
    this.memory = pulumi.secret(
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
          joined: members.joined,
          shared: sharedSettings(spec),
          caHash: "caHash" in master ? master.caHash : "",
          front: duties.front?.name,
          lead: duties.lead,
          epoch,
          rosterRevision: roster?.revision,
          releases,
          jumpKeys: members.jumpHosts.keys,
          nodes,
        }),
      ),
    );
    this.registerOutputs();
  }
}
