// How to find a cloud's resource from its inputs alone, when its id never reached the state.
// Each finder goes by a name or a tag that has the cluster's id in it, and so finds nothing else.
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../errors";

/** The tag that holds the unique name of an AWS machine or address, whose Name is only its node's. */
export const uniqueNameTag = "K3spanName";

/** Of the inputs of all types, those that finders read. Each type has its own. */
export interface OrphanInputs {
  readonly name: string;
  readonly keyName: string;
  readonly description: string;
  readonly tags: Readonly<Record<string, string>>;
  readonly networks: readonly [{ readonly port: string }];
  readonly networkId?: number;
  readonly subnetId?: string;
  readonly vipSubnetId?: string;
  readonly serverId?: number;
  readonly loadBalancerId?: number | string;
  readonly ipRange: string;
  readonly listenPort: number;
}

/** What a finder may ask of the resource's provider. */
export interface Search {
  /** Calls one of its functions, such as `ec2/getVpcs`. */
  readonly ask: (name: string, args: object) => Promise<Record<string, unknown>>;
  /** Reads the name of a resource of the same type. */
  readonly nameOf: (id: string) => Promise<string>;
  /** Whether the cloud may still be making it, so that it is worth waiting for. */
  readonly mayBeUnderway: boolean;
}

/** Gives the ids that it has, or would have if it exists. */
type Finder = (inputs: OrphanInputs, search: Search) => string[] | Promise<string[]>;

/** How lookups of a single resource say that there is none. Any other error leaves that open. */
const foundNothing =
  /returned (no|0) |no matching|couldn't find resource|No (openstack_\w+|Router|Security Group) found|(LoadBalancer|TargetGroup)NotFound/;

const single =
  (name: string, argsOf: (inputs: OrphanInputs) => object): Finder =>
  (inputs, { ask }) =>
    ask(name, argsOf(inputs)).then(
      ({ id }) => [id as string],
      (error: Error) => (foundNothing.test(error.message) ? [] : Promise.reject(error)),
    );

const byName = (name: string): Finder => single(name, (inputs) => ({ name: inputs.name }));

function tagFilter({ tags }: OrphanInputs, key: string): object {
  if (!tags[key]) throw new Error(`it has no ${key} tag`);
  return { filters: [{ name: `tag:${key}`, values: [tags[key]] }] };
}

const byTag =
  (name: string, key: string, { list = "ids", more = {} } = {}): Finder =>
  async (inputs, { ask }) =>
    (await ask(name, { ...tagFilter(inputs, key), ...more }))[list] as string[];

const onHetzner =
  (name: string, list: string): Finder =>
  async (inputs, { ask }) =>
    ((await ask(`index/${name}`, {}))[list] as { id: number; name: string }[])
      .filter((it) => it.name === inputs.name)
      .map(({ id }) => String(id));

/** A subnet's id starts with its network's. */
const hetznerAttachment: Finder = ({ serverId, loadBalancerId, networkId, subnetId = "" }) => [
  `${serverId ?? loadBalancerId}-${networkId ?? parseInt(subnetId)}`,
];

/** Seconds for Nova to choose a hypervisor, and then to build the machine. */
const openStackWaits = { scheduling: 60, build: 900 };

/**
 * The provider cannot search for instances, but a port knows the one that it is plugged into.
 * That happens only once the instance has a hypervisor, and it cannot be read until it is built.
 */
const openStackInstance: Finder = async ({ name, networks }, { ask, mayBeUnderway }) => {
  const started = Date.now();
  const waits = (seconds: number): boolean =>
    mayBeUnderway && Date.now() < started + seconds * 1000;
  for (; ; await sleep(3000)) {
    const id = (await ask("networking/getPort", { portId: networks[0].port })).deviceId as string;
    if (!id && waits(openStackWaits.scheduling)) continue;
    if (!id) return [];
    try {
      return (await ask("compute/getInstanceV2", { id })).name === name ? [id] : [];
    } catch (error) {
      if (!messageOf(error).includes("Invalid power_state")) throw error;
      // The port is this node's alone.
      if (!waits(openStackWaits.build)) return [id];
    }
  }
};

/** Nor can it search for balancers, but each has a port that is named after its id. */
const openStackBalancer: Finder = async ({ name, vipSubnetId }, { ask, nameOf }) => {
  const { networkId } = await ask("networking/getSubnet", { subnetId: vipSubnetId });
  const portIds = (await ask("networking/getPortIds", { networkId })).ids as string[];
  const ports = await Promise.all(portIds.map((portId) => ask("networking/getPort", { portId })));
  const ids = ports.flatMap(
    (port) => /^(?:octavia-lb|ovn-lb-vip)-([\da-f-]{36})$/.exec(String(port.name))?.[1] ?? [],
  );
  const names = await Promise.all(ids.map(nameOf));
  return ids.filter((_, index) => names[index] === name);
};

/** The provider forgets this type when the cloud has accepted it, and then fails to finish it. */
export const forgottenOnFailure = "openstack:loadbalancer/loadBalancer:LoadBalancer";

export const finders: Readonly<Record<string, Finder>> = {
  "aws:ec2/instance:Instance": byTag("ec2/getInstances", uniqueNameTag, {
    more: { instanceStateNames: ["pending", "running", "stopping", "stopped"] },
  }),
  "aws:ec2/eip:Eip": byTag("ec2/getEips", uniqueNameTag, { list: "allocationIds" }),
  "aws:ec2/keyPair:KeyPair": ({ keyName }) => [keyName],
  "aws:ec2/securityGroup:SecurityGroup": byTag("ec2/getSecurityGroups", "Name"),
  "aws:ec2/vpc:Vpc": byTag("ec2/getVpcs", "Name"),
  "aws:ec2/subnet:Subnet": byTag("ec2/getSubnets", "Name"),
  "aws:ec2/internetGateway:InternetGateway": single("ec2/getInternetGateway", (inputs) =>
    tagFilter(inputs, "Name"),
  ),
  "aws:lb/loadBalancer:LoadBalancer": byName("lb/getLoadBalancer"),
  "aws:lb/targetGroup:TargetGroup": byName("lb/getTargetGroup"),

  "hcloud:index/server:Server": onHetzner("getServers", "servers"),
  "hcloud:index/sshKey:SshKey": onHetzner("getSshKeys", "sshKeys"),
  "hcloud:index/firewall:Firewall": onHetzner("getFirewalls", "firewalls"),
  "hcloud:index/network:Network": onHetzner("getNetworks", "networks"),
  "hcloud:index/placementGroup:PlacementGroup": onHetzner("getPlacementGroups", "placementGroups"),
  "hcloud:index/loadBalancer:LoadBalancer": onHetzner("getLoadBalancers", "loadBalancers"),
  "hcloud:index/networkSubnet:NetworkSubnet": (it) => [`${it.networkId}-${it.ipRange}`],
  "hcloud:index/serverNetwork:ServerNetwork": hetznerAttachment,
  "hcloud:index/loadBalancerNetwork:LoadBalancerNetwork": hetznerAttachment,
  "hcloud:index/loadBalancerService:LoadBalancerService": (it) => [
    `${it.loadBalancerId}__${it.listenPort}`,
  ],

  "openstack:compute/instance:Instance": openStackInstance,
  [forgottenOnFailure]: openStackBalancer,
  "openstack:networking/port:Port": async ({ name }, { ask }) =>
    (await ask("networking/getPortIds", { name })).ids as string[],
  "openstack:networking/floatingIp:FloatingIp": single(
    "networking/getFloatingIp",
    ({ description }) => ({ description }),
  ),
  "openstack:networking/secGroup:SecGroup": byName("networking/getSecGroup"),
  "openstack:networking/network:Network": byName("networking/getNetwork"),
  "openstack:networking/subnet:Subnet": byName("networking/getSubnet"),
  "openstack:networking/router:Router": byName("networking/getRouter"),
};

/** In the error of a creation that would have made a second. */
export const orphanRefusal = "where it is billed, and the state does not have it";

/** Making one of these again takes over whatever the first try left, and none outlives what it links. */
export function isRepeatable(type: string): boolean {
  return (
    /^(command|random|kubernetes|pulumi):/.test(type) ||
    /:(EipAssociation|TargetGroupAttachment|LoadBalancerTarget|FloatingIpAssociate)$/.test(type)
  );
}

/** A resource outside its stack, such as one that a killed update was making, with its provider's config. */
export interface LooseResource {
  readonly type: string;
  readonly inputs: Record<string, unknown>;
  readonly provider: Readonly<Record<string, unknown>>;
}
