// What preview refuses and warns of.
import ipaddr from "ipaddr.js";
import type { Problem } from "../../errors";
import { isServer, keyProblems } from "../checks";
import type { CloudNode, CloudUse } from "../cloud";
import { withoutPrefix } from "./addresses";
import { hypervisorHost, ownsNetwork, type Settings } from "./settings";
import { fitsXml } from "./xml";

type Node = CloudNode<Settings>;

export function problems({ nodes, loadBalancer }: CloudUse<Settings>): Problem[] {
  const balancer = {
    path: "apiLoadBalancer",
    message: "libvirt has no load balancer. Name one of your own in apiEndpoint",
  };
  return [...(loadBalancer ? [balancer] : []), ...nodes.flatMap((it) => nodeProblems(it, nodes))];
}

function nodeProblems(node: Node, nodes: readonly Node[]): Problem[] {
  const { settings } = node;
  const { network, bridge, subnet, baseVolume, pool, cloudInit } = settings;
  return keyProblems(node, {
    uri:
      hypervisorHost(settings) !== "" &&
      ownsNetwork(settings) &&
      "SSH cannot reach a NAT network on another machine. Give a bridge, or a network that is routed to here",
    bridge: bridge && network && "give this or network, not both",
    subnet:
      subnet &&
      !ownsNetwork(settings) &&
      "is for the network that k3span makes; leave it out beside network or bridge",
    address: addressProblem(node, nodes),
    gateway: gatewayProblem(settings),
    baseVolume: baseVolume && !pool && "needs the pool that holds it",
    cloudInit: cloudInit?.includes("\0") && "must not hold a NUL character",
    tags:
      !Object.entries(node.tags).flat().every(fitsXml) &&
      "hold a control character, which libvirt's XML cannot carry",
  });
}

function addressProblem({ name, settings }: Node, nodes: readonly Node[]): string | false {
  const { address } = settings;
  if (!address) return false;
  if (ownsNetwork(settings)) {
    return "needs a network or a bridge; on k3span's own network every machine keeps its address anyway";
  }
  const first = nodes.find(
    (other) => withoutPrefix(other.settings.address ?? "") === withoutPrefix(address),
  );
  return first !== undefined && first.name !== name && `is also that of ${first.name}`;
}

function gatewayProblem({ address, gateway }: Settings): string | false {
  if (!address) return false;
  if (!gateway) return "is needed beside address";
  const inRange = ipaddr.IPv4.parse(gateway).match(ipaddr.IPv4.parseCIDR(address));
  return !inRange && `${gateway} is outside ${address}`;
}

export function warnings({ nodes }: CloudUse<Settings>): string[] {
  const servers = nodes.filter(isServer);
  const names = (list: readonly Node[]): string => list.map(({ name }) => name).join(", ");
  const behindNat = servers.filter(({ settings }) => ownsNetwork(settings));
  const onLease = servers.filter(({ settings }) => !ownsNetwork(settings) && !settings.address);
  return [
    "libvirt machines get no firewall: adminCidrs, nodeCidrs and firewall rules do not apply to them. Whatever reaches their network reaches every port.",
    behindNat.length > 0 &&
      `Only the hypervisor and machines on the same NAT network reach ${names(behindNat)}. Put servers on a bridge if nodes elsewhere are to join.`,
    onLease.length > 0 &&
      `A DHCP server that k3span does not run gives ${names(onLease)} an address, and a server must keep its own. Set address, or reserve the lease there.`,
  ].filter((warning) => warning !== false);
}
