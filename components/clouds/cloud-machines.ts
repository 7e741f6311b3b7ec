import * as pulumi from "@pulumi/pulumi";
import type { Registration } from "../../core/host/node-data";
import { apiSources, firewallFor } from "../../core/spec/firewall";
import {
  assignSlots,
  givesProviderId,
  machineChange,
  namePrefix,
  uniqueName,
} from "../../core/lifecycle/machines";
import { siteOf } from "../../core/spec/cloud-rules";
import { apiPort } from "../../core/k3s/config";
import { cloudLabels, regionLabel, type Topology } from "../../core/clouds/labels";
import { digest, filterEntries } from "../../core/objects";
import type { UpdateOptions } from "../../core/state/operation";
import type { ClusterMemory, NodeMemory } from "../../core/state/cluster-state";
import {
  defaults,
  isCloudNode,
  type PlannedCloudNode,
  plannedNodes,
  serverConfig,
  usesOwnCloudController,
  hasPublicReach,
} from "../../core/spec/plan";
import type { Spec } from "../../core/spec/schema";
import { keyPairFrom, publicKeyOf } from "../../core/ssh/keys";
import { nodeResourceName, resourceTypes } from "../../core/state/names";
import type { ClusterIdentity } from "../cluster-identity";
import { from, inputsOf, resourcesOf, type Source } from "../inputs/node-inputs";
import { internal } from "../internal";
import { standInText } from "../inputs/stand-ins";
import { valueIfKnown } from "../known-values";
import { unknownText } from "../sdk-internals";
import type { Machine } from "../nodes/machine";
import { siteClass } from "./index";
import { callersProvider, refuseOtherRegion } from "./providers";
import type { CloudMachine, MachineRequest, Site } from "./site";

export interface CloudMachinesArgs {
  readonly spec: Spec;
  readonly identity: ClusterIdentity;
  readonly memory: ClusterMemory | undefined;
  readonly update: UpdateOptions;
}

/** What the cloud has said of a machine, for the next update and for the Node's labels. */
interface MachineFacts {
  readonly zone: Promise<NodeMemory["zone"]>;
  readonly diskSize: pulumi.Output<number> | undefined;
  readonly labels: Promise<NodeMemory["labels"]>;
}

interface OpenSite {
  readonly site: Site<unknown>;
  /** Resolves once its provider is known to suit it. */
  readonly cleared: Promise<void>;
}

const internetMtu = 1500;

/** Makes a cluster's machines on clouds, and each Site when its first machine needs it. */
export class CloudMachines {
  readonly slots: ReadonlyMap<string, number>;
  /** Kept in memory, so that renaming the stack replaces nothing. */
  readonly prefix: string;
  /** By Site. Complete once every machine is made. */
  readonly pinnedIds: Record<string, Record<string, string>>;
  /** By node. */
  readonly facts = new Map<string, MachineFacts>();
  /** By node. */
  readonly registrations = new Map<string, pulumi.Output<Registration>>();
  private readonly sites = new Map<string, OpenSite>();

  constructor(
    private readonly name: string,
    private readonly args: CloudMachinesArgs,
    private readonly parent: pulumi.Resource,
  ) {
    this.slots = assignSlots(plannedNodes(args.spec), args.memory);
    this.prefix = args.memory?.namePrefix ?? namePrefix(args.identity.clusterName);
    const inUse = new Set(plannedNodes(args.spec).filter(isCloudNode).map(siteOf));
    this.pinnedIds = structuredClone(
      filterEntries(args.memory?.pinnedIds ?? {}, (_, site) => inUse.has(site)),
    );
  }

  /** The address of the servers' load balancer, once the master's machine is made. */
  get apiAddress(): pulumi.Output<string> | undefined {
    return [...this.sites.values()][0]?.site.apiAddress;
  }

  /** @param turn holds up every change to the machine */
  machine(node: PlannedCloudNode, turn: Promise<void>): Machine {
    const { spec, identity, memory, update } = this.args;
    const { name, role, ssh } = node;
    const known = memory?.nodes[name];
    const change = machineChange(node, known, update);
    const inputs = inputsOf(node);
    const resourceName = nodeResourceName(this.name, name);
    const generated = identity.secret.apply(keyPairFrom);
    const { site, cleared } = this.siteFor(node);
    const mayChange = Promise.all([turn, cleared]);
    const made = site.machine({
      name,
      role,
      settings: settingsOf(node),
      tags: { ...node.tags, ClusterName: identity.clusterName },
      resourceName,
      parent: new pulumi.ComponentResource(
        resourceTypes.machine,
        resourceName,
        {},
        { parent: this.parent, dependsOn: after(mayChange, inputs.settings) },
      ),
      firewall: firewallFor(node, spec),
      publicKey: givenPublicKey(node) ?? {
        name: "generated",
        line: pulumi.unsecret(generated.publicKey),
      },
      slot: this.slots.get(name) ?? 0,
      isKept: known !== undefined && change === undefined,
      lastId: known?.instanceId,
      resized: change === "resize" ? known : undefined,
    });
    if (made.checked) identity[internal].lifecycle.machineChecks.push(made.checked);
    const topology = knownTopology(made.topology, known);
    const hasOwnController = usesOwnCloudController(spec);
    // A cloud's own controller sets the standard labels itself.
    const labels = topology.then((it) => cloudLabels(node.cloud, hasOwnController ? {} : it));
    const zone = topology.then((it) => it.zone);
    this.facts.set(name, { zone, diskSize: made.diskSize, labels });

    const neededId = hasOwnController && made.controllerNeedsId ? made.providerId : undefined;
    this.registrations.set(
      name,
      pulumi.output({
        // k3s sets these at every start, and so would undo the node's own.
        labels: labels.then((all) => filterEntries(all, (_, key) => !(key in (node.labels ?? {})))),
        providerId: neededId || !givesProviderId(node, spec) ? undefined : made.providerId,
        mtu: made.hasJumboFrames && hasPublicReach(spec) ? internetMtu : undefined,
      }),
    );

    const own = spec.nodes?.[name]?.ssh;
    // A machine keeps the login that it was made with, until it is seen to let another key in.
    const before = made.id.apply((id) => (id === known?.instanceId ? known : undefined));
    const login = pulumi.all([before, generated, inputs.login]).apply(([was, { privateKey }]) => {
      const given =
        ssh.key || made.usesExistingKey ? ssh : { key: privateKey, passphrase: undefined };
      const { key, passphrase } = was?.ssh?.key
        ? (update.probe?.newKeys?.[name] ?? was.ssh)
        : given;
      // The shared user, like the shared port and password, describes machines that the user set up.
      const user = was?.ssh?.user ?? own?.user ?? made.user ?? spec.ssh?.user ?? made.fallbackUser;
      return { user, key, passphrase: key && passphrase };
    });
    return {
      id: made.id,
      providerId: neededId,
      ready: made.ready,
      bootTimeout: made.bootTimeout,
      connection: {
        host: pulumi
          .all([made.publicAddress, made.privateAddress])
          .apply(([outer, inner]) => outer ?? inner),
        port: own?.port ?? defaults.ssh.port,
        user: login.user,
        privateKey: login.key as pulumi.Output<string>,
        privateKeyPassword: login.passphrase as pulumi.Output<string>,
        password: from(inputs.login, own?.password),
        hostKey: from(inputs.login, own?.hostKey),
      },
      sudoPassword: from(inputs.login, own?.sudoPassword),
      pinnedHostKey: before.apply((was) => was?.hostKey),
      privateAddress: made.privateAddress,
      publicAddress: made.publicAddress,
    };
  }

  private siteFor(node: PlannedCloudNode): OpenSite {
    const { spec, identity } = this.args;
    const key = siteOf(node);
    let site = this.sites.get(key);
    if (!site) {
      // Servers are made first, so a Site that has any starts with one.
      const balanced = spec.apiLoadBalancer && node.role !== "worker";
      const SiteOfCloud = siteClass(node.cloud);
      const provider = callersProvider(this.parent, node.cloud, node.settings);
      const cleared = Promise.resolve(provider && SiteOfCloud.regionOf?.(provider)).then((region) =>
        refuseOtherRegion(node.cloud, node.settings.region, region),
      );
      const args = {
        provider,
        pinnedIds: (this.pinnedIds[key] ??= {}),
        settings: settingsOf(node),
        uniqueName: (part: string) =>
          identity.clusterId.apply((id) => uniqueName(this.prefix, part, `${id} ${key}`)),
        tags: { ...spec.tags, ClusterName: identity.clusterName },
        loadBalancer: balanced
          ? { port: apiPort(serverConfig(spec)), sources: apiSources(spec) }
          : undefined,
      };
      const opts = { parent: this.parent, dependsOn: after(cleared, inputsOf(node).settings) };
      site = { site: new SiteOfCloud(`${this.name}-${key}`, args, opts), cleared };
      this.sites.set(key, site);
    }
    return site;
  }
}

/** For `dependsOn`: waits for `event`, and gives the resources behind `source`. */
function after(event: Promise<unknown>, source: Source): pulumi.Input<pulumi.Resource[]> {
  return pulumi.output(event.then(() => resourcesOf(source)));
}

/** A preview takes what it does not know from the last update. */
async function knownTopology(
  given: CloudMachine["topology"] = {},
  was: NodeMemory | undefined,
): Promise<Topology> {
  return {
    region: (await valueIfKnown(given.region)) ?? was?.labels?.[regionLabel],
    zone: (await valueIfKnown(given.zone)) ?? was?.zone,
    instanceType: await valueIfKnown(given.instanceType),
  };
}

function settingsOf(node: PlannedCloudNode): PlannedCloudNode["settings"] {
  return { ...node.settings, ...inputsOf(node).unknownSettings };
}

function givenPublicKey(node: PlannedCloudNode): MachineRequest<unknown>["publicKey"] | undefined {
  const { ssh } = node;
  if (inputsOf(node).keyIsUnknown) return { name: standInText, line: pulumi.output(unknownText) };
  const line = ssh.key && publicKeyOf(ssh.key, ssh.passphrase);
  return line ? { name: digest(line).slice(0, 8), line } : undefined;
}
