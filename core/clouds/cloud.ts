// What the rules must know of a cloud, without its SDK.
import type { z } from "zod";
import type { Problem } from "../errors";
import type { Role } from "../k3s/types";

/** One node on a cloud. */
export interface CloudNode<Settings> {
  readonly name: string;
  readonly role: Role;
  /** Its own keys over those of `clouds.<cloud>`. */
  readonly settings: Settings;
  /** All that its machine will be tagged with. */
  readonly tags: Readonly<Record<string, string>>;
}

/** What a cloud's rules may need of the whole cluster. */
export interface CloudUse<Settings> {
  /** The cluster's nodes on this cloud; never none. */
  readonly nodes: readonly CloudNode<Settings>[];
  /** Whether this cloud is to put a load balancer before the servers. */
  readonly loadBalancer: boolean;
  /** Whether `adminCidrs` keeps anyone out. */
  readonly narrowAdminCidrs: boolean;
}

export interface Cloud<Schema extends z.ZodObject = z.ZodObject> {
  /**
   * The keys of `clouds.<cloud>`, which its nodes take too. All are optional and none has a zod
   * default, so that parsed settings parse to themselves. They include `machineKeys`.
   */
  readonly schema: Schema;
  /** Its machines get no firewall, so advice on their rules would mislead. */
  readonly lacksFirewall?: true;
  /** Its machines do not have their public addresses on an interface, and reach them only through the firewall. */
  readonly translatesAddresses?: true;
  /** The types of SSH key that it can let in. @default all */
  readonly keyTypes?: readonly string[];
  /** Names the Site that makes such a machine. Its resources are stored under this name. */
  site(settings: z.output<Schema>): string;
  /** Machines with the same text here reach each other's private addresses. */
  network(settings: z.output<Schema>): string;
  /** The settings whose change stops and starts a machine. */
  size(settings: z.output<Schema>): unknown;
  /** Whether such a machine cannot be stopped, so that another size replaces it. */
  cannotStop?(settings: z.output<Schema>): boolean;
  /** The settings whose change replaces a machine, beyond its Site. */
  placement(settings: z.output<Schema>): unknown;
  /** Missing keys, limits of the cloud, and text that it forbids. */
  problems(use: CloudUse<z.output<Schema>>): Problem[];
  warnings(use: CloudUse<z.output<Schema>>): string[];
  /** What to set, when the environment plainly has no credentials for these settings. */
  missingCredentials(settings: z.output<Schema>, env: NodeJS.ProcessEnv): string | undefined;
}
