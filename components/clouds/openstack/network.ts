import type * as pulumi from "@pulumi/pulumi";
import { isIpv4 } from "../../../core/clouds/ranges";
import { unknownText } from "../../sdk-internals";
import * as find from "./find";
import type { Scope } from "./scope";
import { networking } from "./sdk";

export interface Subnet {
  readonly id: pulumi.Input<string>;
  readonly range: string;
}

export interface Network {
  readonly id: pulumi.Input<string>;
  /** Those for IPv4; at least one. */
  readonly subnets: Promise<[Subnet, ...Subnet[]]>;
  /** The way to the external network. Ports depend on it, and so are deleted first. */
  readonly uplink: pulumi.Resource[];
}

/** Clear of k3s's pod and service ranges, 10.42 and 10.43. */
const newRange = "10.82.0.0/20";

export function newNetwork(scope: Scope): Network {
  const { settings, uniqueName } = scope.args;
  const network = new networking.Network(
    scope.name("network"),
    { name: uniqueName("network"), adminStateUp: true },
    scope.shared,
  );
  const subnet = new networking.Subnet(
    scope.name("subnet"),
    {
      name: uniqueName("subnet"),
      networkId: network.id,
      cidr: newRange,
      ipVersion: 4,
      dnsNameservers: settings.dnsServers,
    },
    scope.shared,
  );
  const router = new networking.Router(
    scope.name("router"),
    {
      name: uniqueName("router"),
      adminStateUp: true,
      externalNetworkId: find.pool(scope, settings.floatingIpPool).then(({ id }) => id),
    },
    scope.shared,
  );
  const link = new networking.RouterInterface(
    scope.name("router/interface"),
    { routerId: router.id, subnetId: subnet.id },
    scope.shared,
  );
  return {
    id: network.id,
    subnets: Promise.resolve([{ id: subnet.id, range: newRange }]),
    uplink: [link],
  };
}

export function existingNetwork(scope: Scope, wanted: string): Network {
  const network = find.network(scope, wanted);
  const subnets = network.then(async (found): Network["subnets"] => {
    // The preview shows the rules of a new network in the place of those that it cannot know.
    if (!found) return [{ id: unknownText, range: newRange }];
    const missing = [`an IPv4 subnet of the network "${wanted}"`, "Check network."] as const;
    const all = await scope.lookups.find(...missing, (opts) =>
      Promise.all(
        found.subnets.toSorted().map((subnetId) => networking.getSubnet({ subnetId }, opts)),
      ),
    );
    const [first, ...others] = (all ?? [])
      .filter(({ cidr }) => isIpv4(cidr))
      .map(({ id, cidr }) => ({ id, range: cidr }));
    return [first ?? scope.lookups.fail(...missing), ...others];
  });
  return { id: network.then((found) => found?.id ?? unknownText), subnets, uplink: [] };
}
