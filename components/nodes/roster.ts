import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import type { Consent } from "../../core/state/request";
import { kubeconfigPath, ownerLabel } from "../../core/k3s/config";
import { digest, sortedEntries } from "../../core/objects";
import { resourceTypes } from "../../core/state/names";
import { hostCommand, type Shell } from "./host-command";
import type { Joinable } from "./joining-node";
import type { K3sNode } from "./k3s-node";
import { guardLeavers } from "./roster-guard";

export interface RosterEntry {
  readonly labels?: Readonly<Record<string, string>> | undefined;
  /** As `key=value:Effect`. */
  readonly taints?: readonly string[] | undefined;
  /** Makes `pulumi destroy` refuse. */
  readonly protect?: boolean | undefined;
}

export interface RosterArgs {
  readonly master: Joinable & { readonly shell: Shell };
  /** The server that the roster is kept on. @default the master */
  readonly server?: K3sNode | undefined;
  /** Every node that belongs in the cluster, by name. Its other nodes are retired. */
  readonly wanted: Readonly<Record<string, RosterEntry>>;
  /** The ids of machines on clouds, by node. A node on a new machine must become Ready anew. */
  readonly machines?: pulumi.Input<Record<string, string | undefined>> | undefined;
  /** The nodes that must have started first. */
  readonly after: readonly K3sNode[] | Promise<readonly K3sNode[]>;
  /** A new value makes the roster run although it would otherwise be the same. */
  readonly epoch?: pulumi.Input<string> | undefined;
  /** Names of nodes to neither wait for nor retire. */
  readonly spared?: readonly string[] | undefined;
  /** The claims, by id, whose local volumes may go with a node that leaves; or true for all. @default none */
  readonly allowDataLoss?: Consent;
  /** What Cluster has looked at for volumes already. */
  readonly inspected?:
    | {
        readonly nodes: readonly string[];
        readonly revision?: string | undefined;
        readonly all: boolean;
      }
    | undefined;
}

/**
 * Brings Kubernetes' list of nodes in line: waits for newcomers to be Ready, sets labels and taints,
 * and drains and retires those that left. Pulumi updates before it deletes, so a node is drained
 * before it is uninstalled. The roster has no delete step, so `destroy` drains nothing;
 * except on a ForeignServer, whose cluster lives on.
 */
export class Roster extends pulumi.ComponentResource {
  /** Resolves once the list is in line. */
  readonly done: pulumi.Output<boolean>;
  /** Changes with `wanted`. */
  readonly revision: pulumi.Output<string>;

  constructor(name: string, args: RosterArgs, opts?: pulumi.ComponentResourceOptions) {
    super(resourceTypes.roster, name, {}, opts);
    const { identity } = args.master;
    const { shell, userConfig } = args.server ?? args.master;
    const kubeconfig = kubeconfigPath(userConfig);
    const selector = pulumi.interpolate`${ownerLabel}=${identity.clusterId}`;
    const wantedOn = (machines: Record<string, string | undefined> = {}): string =>
      sortedEntries(args.wanted)
        .map(([node, entry]) => rosterLine(node, entry, machines[node]))
        .join("\n");

    // Moves on before any node does. When a failed change is undone, the roster's other
    // inputs are as they were, and this alone makes it run and clear up.
    const revision = new random.RandomId(
      `${name}-revision`,
      { byteLength: 4, keepers: { wanted: digest(wantedOn()) } },
      { parent: this },
    );
    this.revision = revision.hex;

    const awaitNodes = async (): Promise<pulumi.Resource[]> => {
      const nodes = await args.after;
      const started = [args.master, ...nodes].flatMap(({ service }) => service ?? []);
      await Promise.all([
        ...nodes.map(({ networkChecked }) => networkChecked),
        guardLeavers(args, { shell, started, kubeconfig, selector, revision: revision.hex }),
      ]);
      return started;
    };
    const command = hostCommand(
      `${name}-roster`,
      {
        shell,
        script: "roster",
        actions: { create: "reconcile", delete: args.master.service ? undefined : "dissolve" },
        data: {
          revision: revision.hex,
          epoch: args.epoch,
          kubeconfig,
          selector,
          wanted: pulumi.output(args.machines).apply(wantedOn),
          spared: args.spared?.join("\n"),
          ready_limit: identity.timeouts.ready,
          drain_limit: identity.timeouts.drain,
        },
      },
      {
        parent: this,
        dependsOn: awaitNodes(),
        // It is the first to be deleted. On a node's own resources, this would keep a failed add from being cleared.
        protect: Object.values(args.wanted).some(({ protect }) => protect) || undefined,
      },
    );
    this.done = command.stdout.apply(() => true);
    this.registerOutputs();
  }
}

function rosterLine(name: string, { labels = {}, taints = [] }: RosterEntry, machine = ""): string {
  const pairs = sortedEntries(labels).map(([key, value]) => `${key}=${value}`);
  return `${name} ${digest(machine).slice(0, 8)}@${pairs.join(",")};${taints.toSorted().join(",")}`;
}
