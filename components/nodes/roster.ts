import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { z } from "zod";
import { kubeconfigPath, ownerLabel } from "../../core/k3s/config";
import { encodeEntries, entriesOf } from "../../core/lifecycle/roster-entry";
import { digest, mapValues } from "../../core/objects";
import { parse } from "../../core/spec/parse";
import { resourceTypes } from "../../core/state/names";
import type { Consent } from "../../core/state/request";
import * as value from "../../core/values/schemas";
import { internal, type WithInternal } from "../internal";
import { valueIfKnown } from "../known-values";
import { forUser } from "../user-error";
import { hostCommand, type Shell } from "./host-command";
import type { Joinable } from "./joining-node";
import type { K3sNode } from "./k3s-node";
import { rosterHooks } from "./roster-hook";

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
  /** The claims, by id, whose local volumes may go with a node that leaves; or true for all. @default none */
  readonly allowDataLoss?: Consent;
}

export interface InternalRosterArgs {
  /** A new value makes the roster run although it would otherwise be the same. */
  readonly epoch?: pulumi.Input<string | undefined>;
  /** By node. Its own labels go over these. */
  readonly cloudLabels?: Promise<Readonly<Record<string, RosterEntry["labels"]>>> | undefined;
  /** Names of nodes to neither wait for nor retire. */
  readonly unsettled?: readonly string[] | undefined;
  /** As of the last update. */
  readonly etcdMembers?: readonly string[] | undefined;
  /** Whether the update restores a backup, so that a preview has no server to ask. */
  readonly restores?: boolean | undefined;
  /** The nodes whose volumes Cluster has looked at already. */
  readonly inspected?: { readonly nodes: readonly string[]; readonly all: boolean } | undefined;
}

const wantedSchema = z.record(
  value.nodeName,
  z.object({ labels: value.labels.optional(), taints: z.array(value.taint).optional() }),
);

/**
 * Brings Kubernetes' list of nodes in line: waits for new nodes to be Ready, sets labels and taints,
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
    const {
      epoch,
      cloudLabels,
      unsettled = [],
      etcdMembers = [],
      restores,
      inspected,
    } = (args as WithInternal<RosterArgs, InternalRosterArgs>)[internal] ?? {};
    const { identity } = args.master;
    const { shell, userConfig } = args.server ?? args.master;
    const given = mapValues(args.wanted, ({ labels, taints }) => ({ labels, taints }));
    const wanted = forUser(() => parse(wantedSchema, given, `"wanted" of the Roster ${name}`));
    const machines = pulumi.output(args.machines);
    const labelled = Promise.resolve(cloudLabels).then((ofClouds) =>
      mapValues(wanted, (entry, node) => ({
        ...entry,
        labels: { ...ofClouds?.[node], ...entry.labels },
      })),
    );
    const data = {
      kubeconfig: kubeconfigPath(userConfig),
      selector: pulumi.interpolate`${ownerLabel}=${identity.clusterId}`,
      ready_limit: identity.timeouts.ready,
      drain_limit: identity.timeouts.drain,
    };

    // Moves on before any node does. When a failed change is undone, the roster's other
    // inputs are as they were, and this alone makes it run and clear up.
    const revision = new random.RandomId(
      `${name}-revision`,
      { byteLength: 4, keepers: { wanted: digest(encodeEntries(entriesOf(wanted))) } },
      { parent: this },
    );
    this.revision = revision.hex;

    const passedOver = Promise.resolve(args.after).then(awayAmong);
    const hooks = rosterHooks(
      `${name}-roster`,
      {
        shell,
        data,
        previewsLive: !restores,
        update: async () => ({
          wanted: entriesOf(await labelled, await valueIfKnown(machines)),
          unsettled,
          passedOver: await passedOver,
          etcdMembers,
          readyLimit: identity.timeouts.ready,
          allowDataLoss: args.allowDataLoss,
          isInspected: (node) =>
            inspected !== undefined && (inspected.all || inspected.nodes.includes(node)),
        }),
      },
      this,
    );
    const awaitNodes = async (): Promise<pulumi.Resource[]> => {
      const nodes = await args.after;
      // A hook holds one of the engine's workers, so it must wait for none of these.
      await passedOver;
      return [args.master, ...nodes].flatMap(({ service }) => service ?? []);
    };
    // Its inputs tell the engine when the hook is due, and the next hook what was wanted before.
    const command = hostCommand(
      `${name}-roster`,
      {
        shell,
        script: "roster",
        actions: { delete: args.master.service ? undefined : "dissolve" },
        data: {
          ...data,
          revision: revision.hex,
          epoch,
          // An upgrade that was killed may have left a node cordoned.
          release: identity.release,
          wanted: machines.apply(async (ids) => encodeEntries(entriesOf(await labelled, ids))),
          unsettled: unsettled.join("\n"),
        },
      },
      {
        parent: this,
        dependsOn: awaitNodes(),
        hooks,
        // It is the first to be deleted. On a node's own resources, this would keep a failed add from being cleared.
        protect: Object.values(args.wanted).some(({ protect }) => protect) || undefined,
      },
    );
    this.done = command.stdout.apply(() => true);
    this.registerOutputs();
  }
}

/** The names of the workers that were passed over, once all of these nodes have had their turns. */
async function awayAmong(nodes: readonly K3sNode[]): Promise<string[]> {
  const outcomes = await Promise.all(nodes.map((node) => node[internal].outcome));
  return nodes.filter((_, index) => outcomes[index]?.isAway).map(({ nodeName }) => nodeName);
}
