import { z } from "zod";
import type { Problem } from "../errors";
import * as value from "../values/schemas";
import {
  cloudInitTooLong,
  disagreements,
  groupedBy,
  isServer,
  keyProblems,
  required,
} from "./checks";
import type { Cloud, CloudNode } from "./cloud";
import { machineKeys } from "./machine-keys";

export const hetznerDefaults = { image: "ubuntu-24.04", loadBalancerType: "lb11" } as const;

export const hetznerLimits = {
  network: 100,
  spreadGroup: 10,
  firewalls: 5,
  rules: 500,
  ruleEntries: 50,
} as const;

const locations = ["fsn1", "nbg1", "hel1", "ash", "hil", "sin"] as const;

export interface NetworkZone {
  readonly name: string;
  /** For a new network. Each zone has its own, so that no two nodes have one address. */
  readonly range: string;
}

const europe = { name: "eu-central", range: "10.81.0.0/24" };
const networkZones: Record<(typeof locations)[number], NetworkZone> = {
  fsn1: europe,
  nbg1: europe,
  hel1: europe,
  ash: { name: "us-east", range: "10.81.1.0/24" },
  hil: { name: "us-west", range: "10.81.2.0/24" },
  sin: { name: "ap-southeast", range: "10.81.3.0/24" },
};

const nameOrId = z.union([value.text, z.int().transform(String)], "expected a name or an id");

const schema = z.strictObject({
  location: value.oneOf(locations).optional(),
  serverType: value.text.toLowerCase().optional(),
  image: nameOrId.optional(),
  network: nameOrId.optional(),
  firewallIds: z
    .array(value.wholeNumber(1, Number.MAX_SAFE_INTEGER))
    .min(1, "must name a firewall")
    .max(hetznerLimits.firewalls, `a server takes ${hetznerLimits.firewalls} firewalls`)
    .optional(),
  keyName: value.text.optional(),
  loadBalancerType: value.text.optional(),
  ...machineKeys,
});

export type HetznerSettings = z.output<typeof schema>;
type Node = CloudNode<HetznerSettings>;

export function networkZoneOf({ location }: HetznerSettings): NetworkZone {
  // A missing location is reported with the other problems.
  return location ? networkZones[location] : europe;
}

function network(settings: HetznerSettings): string {
  return [networkZoneOf(settings).name, settings.network].filter(Boolean).join(" ");
}

function nodeProblems(node: Node): Problem[] {
  const { settings } = node;
  // Hetzner's labels have the form of Kubernetes's.
  const [refused] =
    Object.entries(node.tags).find(
      ([key, text]) =>
        key.startsWith("hetzner.cloud/") || !value.labels.safeParse({ [key]: text }).success,
    ) ?? [];
  return keyProblems(node, {
    location: required("hetzner", settings.location, "nbg1"),
    serverType: required("hetzner", settings.serverType, "cpx22"),
    diskSize: settings.diskSize !== undefined && "cannot be set: serverType decides the disk",
    cloudInit: cloudInitTooLong(settings.cloudInit, 32768),
    tags:
      refused &&
      `Hetzner refuses the tag "${refused}": keys and values take up to 63 letters, digits and -_. with a letter or digit at each end, and hetzner.cloud/ is reserved`,
  });
}

function limitProblems(nodes: readonly Node[], loadBalancer: boolean): Problem[] {
  const servers = nodes.filter(isServer).length;
  const messages = groupedBy(nodes, ({ settings }) => network(settings)).map((neighbours) => {
    const members = neighbours.length + Number(loadBalancer && neighbours.some(isServer));
    return (
      members > hetznerLimits.network &&
      `a Hetzner network holds ${hetznerLimits.network} machines and load balancers, and that of ${neighbours[0]?.name} would hold ${members}. Put some workers in another network`
    );
  });
  return [
    ...messages,
    servers > hetznerLimits.spreadGroup &&
      `a Hetzner placement group holds ${hetznerLimits.spreadGroup} servers, and these are ${servers}`,
  ].flatMap((message) => (message ? [{ path: "nodes", message }] : []));
}

export const hetzner: Cloud<typeof schema> = {
  schema,
  // A token opens one project, which takes each public key once; so one Site makes all its networks.
  site: () => "project",
  network,
  size: ({ serverType }) => serverType,
  // The CAX types are Arm, and a machine cannot change its architecture.
  placement: ({ location, network, serverType = "" }) => [
    location,
    network,
    serverType.startsWith("cax"),
  ],

  problems({ nodes, loadBalancer }) {
    const balanced = loadBalancer ? nodes.filter(isServer) : [];
    return [
      ...nodes.flatMap(nodeProblems),
      ...limitProblems(nodes, loadBalancer),
      ...disagreements(balanced, ["loadBalancerType"], "a load balancer"),
      ...groupedBy(balanced, ({ settings }) => network(settings))
        .slice(1)
        .map(([stray]) => ({
          path: `nodes.${stray?.name}`,
          message: "must be in the network of the other servers, since a load balancer joins one",
        })),
    ];
  },

  warnings: ({ loadBalancer, narrowAdminCidrs }) =>
    loadBalancer && narrowAdminCidrs
      ? [
          "Hetzner's firewalls cannot protect a load balancer, so the Kubernetes API is open to the world through it, whatever adminCidrs says.",
        ]
      : [],

  missingCredentials: (_, env) =>
    env.HCLOUD_TOKEN
      ? undefined
      : "no credentials. Set HCLOUD_TOKEN to a project's API token that may read and write",
};
