import * as pulumi from "@pulumi/pulumi";
import type { CloudNode } from "../../core/clouds/cloud";
import type { Topology } from "../../core/clouds/labels";
import type { Firewall } from "../../core/clouds/firewall-rule";
import type { NodeMemory } from "../../core/state/cluster-state";

export interface SiteArgs<Settings> {
  /** Those of one of its nodes. Only the keys that name the Site are the same for all. */
  readonly settings: Settings;
  /** A name in the cloud that no other cluster has: lower-case letters, digits and hyphens, up to 63. */
  readonly uniqueName: (part: string) => pulumi.Output<string>;
  /** For what the Site's machines share. */
  readonly tags: Readonly<Record<string, string>>;
  /** What its lookups have pinned, which it adds to. */
  readonly pinnedIds: Record<string, string>;
  /** The caller's. @default one that the Site makes */
  readonly provider?: pulumi.ProviderResource | undefined;
  /** Given when the Site is to put its servers behind a load balancer. */
  readonly loadBalancer?:
    { readonly port: number; readonly sources: readonly string[] } | undefined;
}

export interface MachineRequest<Settings> extends CloudNode<Settings> {
  /** The machine's own resources are named `${resourceName}/part`, so that a request can target them. */
  readonly resourceName: string;
  /** Their parent. */
  readonly parent: pulumi.Resource;
  readonly firewall: Firewall;
  /** The key to let in, as an authorized_keys line; `name` is the same for the same key. */
  readonly publicKey: { readonly name: string; readonly line: pulumi.Input<string> };
  /** Picks a zone. It stays the same for the node's life, and servers count up from 0. */
  readonly slot: number;
  /** Whether the node has a machine that this update neither resizes nor replaces. */
  readonly isKept: boolean;
  /** The machine that the node had in the last update that went through. */
  readonly lastId?: string | undefined;
  /** The machine as it is, if this update resizes it. */
  readonly resized?: Pick<NodeMemory, "instanceId" | "zone" | "diskSize"> | undefined;
}

export interface CloudMachine {
  /** Changes exactly when the machine is replaced. */
  readonly id: pulumi.Output<string>;
  /** How its cloud's drivers and controller know it. */
  readonly providerId?: pulumi.Output<string> | undefined;
  /** Whether its cloud's own controller could not find it without that. */
  readonly controllerNeedsId?: boolean | undefined;
  /** Whether its interface takes larger packets than the way to its public address does. */
  readonly hasJumboFrames?: boolean | undefined;
  /** Resolves once the cloud is known to have what the machine needs. Nothing is drained or deleted before. */
  readonly checked?: Promise<unknown> | undefined;
  readonly topology?: { readonly [Key in keyof Topology]: pulumi.Input<Topology[Key]> } | undefined;
  /** In GB, where that limits a later resize. */
  readonly diskSize?: pulumi.Output<number> | undefined;
  /** The image's login, when the image is one that k3span knows. */
  readonly user: string | undefined;
  /** The login to try when neither the image nor the spec gives one. */
  readonly fallbackUser: string;
  /** Whether the cloud lets in a key pair of the user's, and not `publicKey`. */
  readonly usesExistingKey: boolean;
  readonly privateAddress: pulumi.Output<string>;
  /** SSH goes here or, when there is none, to the private address. */
  readonly publicAddress: pulumi.Output<string | undefined>;
  /** What must exist before SSH works and the balancer forwards: rules, routes, attachments. */
  readonly ready: readonly pulumi.Resource[];
  /** How long SSH may take to answer once the machine is made, in seconds. @default 300 */
  readonly bootTimeout?: number | undefined;
}

/** One cloud's network in one place, with what its machines share: provider, firewalls, keys. */
export abstract class Site<Settings> extends pulumi.ComponentResource {
  private readonly made = new Map<string, unknown>();

  /** The load balancer's name or address, when one was asked for. */
  abstract readonly apiAddress: pulumi.Output<string> | undefined;

  abstract machine(request: MachineRequest<Settings>): CloudMachine;

  /** Makes a shared thing when the first machine needs it, so that nothing unused exists. */
  protected shared<T>(key: string, make: () => T): T {
    if (!this.made.has(key)) this.made.set(key, make());
    return this.made.get(key) as T;
  }
}
