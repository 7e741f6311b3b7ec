import * as pulumi from "@pulumi/pulumi";
import ipaddr from "ipaddr.js";
import { privateNetwork } from "../../../core/clouds/firewall-rule";
import type { OpenStackSettings } from "../../../core/clouds/openstack";
import { isIpv4, rangesOf } from "../../../core/clouds/ranges";
import type { Balancer, BalancerArgs } from "../site-scope";
import * as find from "./find";
import type { Network } from "./network";
import type { Scope } from "./scope";
import { loadbalancer, networking } from "./sdk";

/** Octavia's own 50 seconds would cut every quiet watch. */
const idleMilliseconds = 3_600_000;

/** An amphora is a machine that must boot. The provider waits ten minutes, and then forgets what it has made. */
const customTimeouts = { create: "30m" };

/** An Octavia load balancer, which takes servers by their private addresses. */
export function apiBalancer(
  scope: Scope,
  network: Network,
  { port, sources }: BalancerArgs,
): Balancer<OpenStackSettings> {
  const { settings, uniqueName } = scope.args;
  const isOvn = settings.loadBalancerProvider === "ovn";
  const name = uniqueName("api");
  const replaceInPlace = { ...scope.shared, deleteBeforeReplace: true, customTimeouts };
  const balancer = new loadbalancer.LoadBalancer(
    scope.name("balancer"),
    {
      name,
      vipSubnetId: pulumi.output(network.subnets.then(([first]) => first.id)),
      loadbalancerProvider: settings.loadBalancerProvider,
    },
    // The first subnet may be another once the network gains one.
    {
      ...replaceInPlace,
      dependsOn: network.uplink,
      ignoreChanges: ["vipSubnetId"],
      hooks: scope.refusingOrphans,
    },
  );
  const limits = {
    allowedCidrs: clientRanges(network, sources),
    timeoutClientData: idleMilliseconds,
    timeoutMemberData: idleMilliseconds,
  };
  const listener = new loadbalancer.Listener(
    scope.name("balancer/listener"),
    {
      name,
      loadbalancerId: balancer.id,
      protocol: "TCP",
      protocolPort: port,
      ...(!isOvn && limits),
    },
    replaceInPlace,
  );
  const pool = new loadbalancer.Pool(
    scope.name("balancer/pool"),
    {
      name,
      listenerId: listener.id,
      protocol: "TCP",
      lbMethod: isOvn ? "SOURCE_IP_PORT" : "ROUND_ROBIN",
    },
    replaceInPlace,
  );
  const monitor = new loadbalancer.Monitor(
    scope.name("balancer/monitor"),
    { name, poolId: pool.id, type: "TCP", delay: 5, timeout: 3, maxRetries: 2 },
    replaceInPlace,
  );

  return {
    address: settings.floatingIp === false ? balancer.vipAddress : floatingAddress(scope, balancer),
    attach: (request, address) => [
      monitor,
      new loadbalancer.Member(
        `${request.resourceName}/member`,
        {
          name: uniqueName(request.name),
          poolId: pool.id,
          address,
          protocolPort: port,
          subnetId: subnetHolding(network, address),
        },
        { ...scope.own(request), customTimeouts },
      ),
    ],
  };
}

/** The listener is IPv4, and Octavia refuses ranges of the other family. */
async function clientRanges(network: Network, sources: readonly string[]): Promise<string[]> {
  const privateRanges = (await network.subnets).map(({ range }) => range);
  const ranges = rangesOf([privateNetwork, ...sources], privateRanges).filter(isIpv4);
  // Sorted, since the provider takes another order for a change.
  return ranges.includes("0.0.0.0/0") ? ["0.0.0.0/0"] : ranges.sort();
}

function floatingAddress(scope: Scope, balancer: loadbalancer.LoadBalancer): pulumi.Output<string> {
  const { settings, uniqueName } = scope.args;
  return new networking.FloatingIp(
    scope.name("balancer/address"),
    {
      pool: find.pool(scope, settings.floatingIpPool).then(({ name }) => name),
      portId: balancer.vipPortId,
      description: uniqueName("api"),
    },
    { ...scope.shared, deleteBeforeReplace: true, hooks: scope.refusingOrphans },
  ).address;
}

function subnetHolding(network: Network, address: pulumi.Output<string>): pulumi.Output<string> {
  return pulumi.all([network.subnets, address]).apply(([subnets, given]) => {
    const ip = ipaddr.IPv4.parse(given);
    return (
      (subnets.find(({ range }) => ip.match(ipaddr.IPv4.parseCIDR(range))) ?? subnets[0])?.id ?? ""
    );
  });
}
