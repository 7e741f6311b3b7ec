import { z } from "zod";
import type { Problem } from "../errors";
import * as value from "../values/schemas";
import {
  cloudInitTooLong,
  disagreements,
  groupedBy,
  hasNamedSite,
  isServer,
  keyProblems,
  required,
} from "./checks";
import type { Cloud, CloudNode } from "./cloud";
import { machineKeys } from "./machine-keys";
import { missingOpenStackCredentials } from "./openstack-credentials";
import { userDataWithKey } from "./openstack-user-data";
import { siteLabel, siteName } from "./site-name";

export const openStackDefaults = { image: "ubuntu-24.04", diskSize: 30 } as const;

/** Nova takes 65535 bytes after base64. */
const userDataLimit = Math.floor(65535 / 4) * 3;
/** As long as the line of an RSA key of 8192 bits. */
const longestKey = "k".repeat(1404);

const schema = z.strictObject({
  cloudName: value.text.optional(),
  region: value.text.optional(),
  // The ids of flavours are often small numbers.
  flavor: z.union([value.text, z.int().transform(String)], "expected a name or an id").optional(),
  image: value.text.optional(),
  network: value.text.optional(),
  site: siteLabel.optional(),
  dnsServers: z.array(value.ipAddress).optional(),
  zone: value.text.optional(),
  floatingIp: z
    .union(
      [value.flag, z.ipv4(), z.guid()],
      "expected true, false, or the address or id of a floating IP",
    )
    .optional(),
  floatingIpPool: value.text.optional(),
  bootFromVolume: value.flag.optional(),
  volumeType: value.text.optional(),
  configDrive: value.flag.optional(),
  securityGroups: z.array(value.text).min(1, "must name a group").optional(),
  keyName: value.text.optional(),
  loadBalancerProvider: value.text.optional(),
  ...machineKeys,
});

export type OpenStackSettings = z.output<typeof schema>;
type Node = CloudNode<OpenStackSettings>;

/** A flavour's own disk has neither a size nor a type to choose. */
export function bootsFromVolume(settings: OpenStackSettings): boolean {
  return settings.bootFromVolume ?? (settings.diskSize ?? settings.volumeType) !== undefined;
}

function site({ cloudName, region, network, site }: OpenStackSettings): string {
  const parts = [cloudName, region, ...(site ? ["site", site] : [network])];
  return parts.some(Boolean) ? siteName(parts) : "default";
}

function nodeProblems(node: Node): Problem[] {
  const { settings } = node;
  return keyProblems(node, {
    flavor: required("openstack", settings.flavor, "m1.large"),
    cloudInit: cloudInitTooLong(
      settings.keyName ? settings.cloudInit : userDataWithKey(settings.cloudInit, longestKey),
      userDataLimit,
    ),
    tags: metadataProblem(node.tags),
  });
}

function metadataProblem(tags: Node["tags"]): string | undefined {
  const [key] =
    Object.entries(tags).find(
      ([key, text]) => !/^[\w:. -]{1,255}$/.test(key) || text.length > 255,
    ) ?? [];
  return (
    key &&
    `OpenStack refuses the tag "${key}": keys take letters, digits, spaces and -_:. and keys and values take 255 characters`
  );
}

function sharedAddressProblems(nodes: readonly Node[]): Problem[] {
  return groupedBy(
    nodes.filter(({ settings }) => typeof settings.floatingIp === "string"),
    ({ settings }) => String(settings.floatingIp),
  ).flatMap(([first, ...others]) =>
    others.flatMap((node) =>
      keyProblems(node, { floatingIp: `is taken by ${first?.name}; each node needs its own` }),
    ),
  );
}

function balancerProblems(servers: readonly Node[]): Problem[] {
  // The balancer is public when the servers are, whichever address each has.
  const reduced = servers.map((node) => ({
    ...node,
    settings: { ...node.settings, floatingIp: node.settings.floatingIp !== false },
  }));
  const keys = ["floatingIp", "floatingIpPool", "loadBalancerProvider"] as const;
  return disagreements(reduced, keys, "a load balancer");
}

export const openstack: Cloud<typeof schema> = {
  schema,
  site,
  network: site,
  size: ({ flavor }) => flavor,
  placement: (settings) => [
    settings.zone,
    bootsFromVolume(settings),
    // Otherwise the Site's name changes with it.
    ...(settings.site ? [settings.network] : []),
  ],

  problems: ({ nodes, loadBalancer }) => [
    ...nodes.flatMap(nodeProblems),
    ...sharedAddressProblems(nodes),
    ...groupedBy(
      nodes.filter(({ settings }) => !settings.network),
      ({ settings }) => site(settings),
    ).flatMap((neighbours) =>
      disagreements(neighbours, ["floatingIpPool", "dnsServers"], "a new network"),
    ),
    ...groupedBy(nodes.filter(hasNamedSite), ({ settings }) => site(settings)).flatMap(
      (neighbours) => disagreements(neighbours, ["network"], "a site"),
    ),
    ...balancerProblems(loadBalancer ? nodes.filter(isServer) : []),
  ],

  warnings({ nodes, loadBalancer, narrowAdminCidrs }) {
    const usesOvn = nodes.find(isServer)?.settings.loadBalancerProvider === "ovn";
    const diskIgnored = nodes
      .filter(({ settings }) => settings.diskSize && !bootsFromVolume(settings))
      .map(({ name }) => name);
    return [
      loadBalancer &&
        narrowAdminCidrs &&
        usesOvn &&
        "Octavia's OVN provider cannot enforce adminCidrs; only the servers' security group stands behind the load balancer.",
      diskIgnored.length > 0 &&
        `diskSize has no effect on ${diskIgnored.join(", ")}: with bootFromVolume false, the flavour sets the disk.`,
    ].filter((warning) => warning !== false);
  },

  translatesAddresses: true,
  missingCredentials: ({ cloudName }, env) => missingOpenStackCredentials(cloudName, env),
};
