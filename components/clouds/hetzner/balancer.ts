import * as hcloud from "@pulumi/hcloud";
import { hetznerDefaults, type HetznerSettings, networkZoneOf } from "../../../core/clouds/hetzner";
import type { Balancer, BalancerArgs } from "../site-scope";
import type { Network } from "./network";
import { named, numericId, type Scope } from "./scope";

/** Takes servers by their ids. It cannot limit its clients, which the preview warns of. */
export function apiBalancer(
  scope: Scope,
  network: Network,
  { port }: BalancerArgs,
): Balancer<HetznerSettings> {
  const { settings } = scope.args;
  const replaceInPlace = { ...scope.shared, deleteBeforeReplace: true };
  const balancer = new hcloud.LoadBalancer(
    scope.name("balancer"),
    {
      ...named(scope, "api"),
      loadBalancerType: settings.loadBalancerType ?? hetznerDefaults.loadBalancerType,
      // Not a location, which would tie it to one of the servers.
      networkZone: networkZoneOf(settings).name,
    },
    replaceInPlace,
  );
  const attachment = new hcloud.LoadBalancerNetwork(
    scope.name("balancer/network"),
    { loadBalancerId: numericId(balancer), ...network },
    replaceInPlace,
  );
  const service = new hcloud.LoadBalancerService(
    scope.name("balancer/service"),
    {
      loadBalancerId: balancer.id,
      protocol: "tcp",
      listenPort: port,
      destinationPort: port,
      healthCheck: { protocol: "tcp", port, interval: 5, timeout: 3, retries: 2 },
    },
    replaceInPlace,
  );

  return {
    address: balancer.ipv4,
    attach: (request, serverId) => [
      service,
      new hcloud.LoadBalancerTarget(
        `${request.resourceName}/target`,
        {
          loadBalancerId: numericId(balancer),
          type: "server",
          serverId: serverId.apply(Number),
          usePrivateIp: true,
        },
        { ...scope.own(request), dependsOn: [attachment] },
      ),
    ],
  };
}
