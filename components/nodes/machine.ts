import type { types } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { KnownHosts } from "../../core/ssh/known-hosts";
import type { WithInternal } from "../internal";

/** A Linux host that a node can be put on. Nodes never ask which cloud made it. */
export interface Machine {
  /**
   * Given for a machine that a cloud made for this node. It is waited for while it boots, it is not
   * uninstalled before it is deleted, and under a new id it takes its predecessor's place.
   */
  readonly id?: pulumi.Input<string> | undefined;
  /** How its cloud's own controller knows it, where that cannot go by the node's name. */
  readonly providerId?: pulumi.Input<string> | undefined;
  /** For a host of the user's: a new value cleans the last host, and installs on this one. */
  readonly generation?: string | undefined;
  /** What must exist before SSH works. */
  readonly ready?: readonly pulumi.Resource[] | undefined;
  /**
   * How long SSH may take to let the login in once the machine is made, in seconds.
   * @default 300 with an `id` or a `host` that is an Output; any other host must answer at once
   */
  readonly bootTimeout?: number | undefined;
  /** How to log in. Without `hostKey`, known_hosts or first contact gives the key, for good. */
  readonly connection: types.input.remote.ConnectionArgs;
  /** The password that sudo asks for. @default `connection.password` */
  readonly sudoPassword?: pulumi.Input<string> | undefined;
  /** The key that an earlier update pinned, which spares a connection. */
  readonly pinnedHostKey?: pulumi.Input<string | undefined>;
  /** Its address on its own network. @default the one that SSH arrives at */
  readonly privateAddress?: pulumi.Input<string | undefined>;
  /** Its address for nodes on other networks. @default the private one */
  readonly publicAddress?: pulumi.Input<string | undefined>;
}

/** Only a node of a spec has taken settings from OpenSSH's config. */
export type MachineWithKnownHosts = WithInternal<Machine, { knownHosts: KnownHosts | undefined }>;

const defaultBootTimeout = 300;

/** The seconds that a machine may still need to boot; undefined for a host that must be up already. */
export function bootTimeoutOf({ id, connection, bootTimeout }: Machine): number | undefined {
  const mayBeNew = id !== undefined || pulumi.Output.isInstance(connection.host);
  return bootTimeout ?? (mayBeNew ? defaultBootTimeout : undefined);
}
