// How to find a cloud's resource from its inputs alone, when its id never reached the state.
// Each finder goes by a name or a tag that has the cluster's id in it, and so finds nothing else.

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
  readonly serverId?: number;
  readonly loadBalancerId?: number | string;
  readonly ipRange: string;
  readonly listenPort: number;
}

/** Calls a function of the resource's provider, such as `ec2/getVpcs`. */
export type Ask = (name: string, args: object) => Promise<Record<string, unknown>>;

/** Gives the ids that it has, or would have if it exists. */
type Finder = (inputs: OrphanInputs, ask: Ask) => string[] | Promise<string[]>;

/** How lookups of a single resource say that there is none. Any other error leaves that open. */
const foundNothing =
  /returned (no|0) |no matching|couldn't find resource|No (openstack_\w+|Router|Security Group) found|(LoadBalancer|TargetGroup)NotFound/;

const single =
  (name: string, argsOf: (inputs: OrphanInputs) => object): Finder =>
  (inputs, ask) =>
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
  async (inputs, ask) =>
    (await ask(name, { ...tagFilter(inputs, key), ...more }))[list] as string[];

const onHetzner =
  (name: string, list: string): Finder =>
  async (inputs, ask) =>
    ((await ask(`index/${name}`, {}))[list] as { id: number; name: string }[])
      .filter((it) => it.name === inputs.name)
      .map(({ id }) => String(id));

/** A subnet's id starts with its network's. */
const hetznerAttachment: Finder = ({ serverId, loadBalancerId, networkId, subnetId = "" }) => [
  `${serverId ?? loadBalancerId}-${networkId ?? parseInt(subnetId)}`,
];

/** The provider cannot search for instances, but a port knows the one that it is plugged into. */
const openStackInstance: Finder = async ({ name, networks }, ask) => {
  const { deviceId } = await ask("networking/getPort", { portId: networks[0].port });
  if (!deviceId) return [];
  const instance = await ask("compute/getInstanceV2", { id: deviceId });
  return instance.name === name ? [deviceId as string] : [];
};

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
  "openstack:compute/keypair:Keypair": ({ name }) => [name],
  "openstack:networking/port:Port": async ({ name }, ask) =>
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

/** Making one of these again takes over whatever the first try left, and none outlives what it links. */
export function isRepeatable(type: string): boolean {
  return (
    /^(command|random|kubernetes|pulumi):/.test(type) ||
    /:(EipAssociation|TargetGroupAttachment|LoadBalancerTarget|FloatingIpAssociate)$/.test(type)
  );
}

/** A resource that a killed update was making, with the provider that was asked for it. */
export interface Orphan {
  readonly type: string;
  readonly inputs: object;
  readonly provider: Readonly<Record<string, unknown>>;
}
