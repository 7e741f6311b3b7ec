// A Cluster's arguments: the spec, with Inputs wherever inputs/places.ts takes them.
import type * as pulumi from "@pulumi/pulumi";
import type { K3sConfig, NodeInput, SpecInput } from "../core/spec/schema";
import type { ClusterMemory } from "../core/state/cluster-state";
import type { Machine } from "./nodes/machine";

type Input<T> =
  T | pulumi.Input<T> | (T extends readonly (infer Item)[] ? readonly pulumi.Input<Item>[] : never);

/** `T`, in which the keys `Keys` take Inputs, and those of `Nested` have its types. */
type With<T, Keys, Nested = unknown> = T extends object
  ? {
      readonly [Key in keyof T]: Key extends keyof Nested
        ? T[Key] | Nested[Key]
        : Key extends Keys
          ? Input<T[Key]>
          : T[Key];
    }
  : never;

type Values<T> = Readonly<Record<string, Input<T>>>;
type Each<T> = NonNullable<T>[keyof NonNullable<T>];

type HostNode = Extract<NodeInput, { host: string }>;
type Registries = NonNullable<SpecInput["registries"]>;
type Ssh = NonNullable<HostNode["ssh"]>;

type LoginKey =
  "host" | "port" | "user" | "key" | "passphrase" | "password" | "sudoPassword" | "hostKey";
type SshArgs<T> = With<T, LoginKey, { jump: With<Ssh["jump"], LoginKey> }>;

interface CloudKeys {
  aws:
    | "vpc"
    | "subnetIds"
    | "securityGroupIds"
    | "image"
    | "keyName"
    | "instanceProfile"
    | "cloudInit";
  openstack: "network" | "securityGroups" | "image" | "keyName" | "cloudInit";
  hetzner: "network" | "firewallIds" | "image" | "keyName" | "cloudInit";
  libvirt: "cloudInit";
}

/** Keys that the cluster and its nodes both have. */
interface SharedArgs {
  config: Values<K3sConfig[string]>;
  labels: Values<string | number | boolean>;
  tags: Values<string | number | boolean>;
  files: readonly With<NonNullable<SpecInput["files"]>[number], "content">[];
  proxy: With<SpecInput["proxy"], "url">;
  registries: {
    readonly mirrors?: Record<
      string,
      With<Each<Registries["mirrors"]>, never, { endpoint: pulumi.Input<string>[] }>
    >;
    readonly configs?: Record<
      string,
      With<
        Each<Registries["configs"]>,
        never,
        { auth: Partial<Record<"username" | "password" | "auth", pulumi.Input<string>>> }
      >
    >;
  };
}

type AddressKey = "host" | "privateAddress" | "publicAddress";
type NodeWith<T, Keys> = With<T, Keys, SharedArgs & { ssh: SshArgs<Ssh> }>;

/** A node on a host of the user's, on a machine that the program makes, or on a cloud. */
export type ClusterNodeArgs =
  | NodeWith<HostNode, AddressKey>
  | (NodeWith<Omit<HostNode, AddressKey | "cloud" | "ssh">, never> & {
      /** The cluster's `ssh` fills in what its `connection` leaves out. */
      readonly machine: Machine;
    })
  | {
      [Name in keyof CloudKeys]: NodeWith<Extract<NodeInput, { cloud: Name }>, CloudKeys[Name]>;
    }[keyof CloudKeys];

interface NestedArgs extends SharedArgs {
  ssh: SshArgs<SpecInput["ssh"]>;
  k3s: With<SpecInput["k3s"], "token", SharedArgs>;
  tailnet: With<SpecInput["tailnet"], "apiKey" | "authKey">;
  join: With<SpecInput["join"], "host" | "token", { ssh: SshArgs<Ssh> }>;
  clouds: {
    readonly [Name in keyof CloudKeys]?: With<
      NonNullable<SpecInput["clouds"]>[Name],
      CloudKeys[Name]
    >;
  };
  nodes: Readonly<Record<string, ClusterNodeArgs>>;
  helm: Readonly<Record<string, With<Each<SpecInput["helm"]>, "username" | "password">>>;
  secrets: Readonly<
    Record<string, With<Each<SpecInput["secrets"]>, never, { data: Values<string> }>>
  >;
}

/** The keys of the stack's config (docs/configuration.md), and these. docs/library.md says which take Outputs. */
export interface ClusterArgs extends With<Omit<SpecInput, "pools">, "apiEndpoint", NestedArgs> {
  /** The cluster's name in its kubeconfig. @default the resource's name */
  readonly clusterName?: string | undefined;
  /** Where relative paths start. @default the current folder */
  readonly baseDir?: string | undefined;
  /**
   * The `memory` output of the last update. With it, the preview refuses harmful changes that the
   * hosts would otherwise refuse during the update. @default none
   */
  readonly memory?: ClusterMemory | undefined;
}
