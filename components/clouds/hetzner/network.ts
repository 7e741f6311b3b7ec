import * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import type { NetworkZone } from "../../../core/clouds/hetzner";
import { isUnknown } from "../../inputs/stand-ins";
import { unknownText } from "../../sdk-internals";
import { named, numericId, type Scope } from "./scope";

/** What a server or a load balancer is attached by. */
export type Network =
  { readonly subnetId: pulumi.Input<string> } | { readonly networkId: pulumi.Input<number> };

export function newNetwork(scope: Scope, zone: NetworkZone): Network {
  const network = new hcloud.Network(
    scope.name(`network/${zone.name}`),
    { ...named(scope, zone.name), ipRange: zone.range },
    scope.shared,
  );
  const subnet = new hcloud.NetworkSubnet(
    scope.name(`subnet/${zone.name}`),
    { networkId: numericId(network), type: "cloud", networkZone: zone.name, ipRange: zone.range },
    scope.shared,
  );
  return { subnetId: subnet.id };
}

export function existingNetwork({ lookups }: Scope, wanted: string): Network {
  const network = isUnknown(wanted)
    ? Promise.resolve(undefined)
    : lookups.findSame(
        `the network "${wanted}"`,
        "Set network to a name or id in the token's project, or leave it out for a new one.",
        (opts, id = wanted) =>
          hcloud.getNetwork(/^\d+$/.test(id) ? { id: Number(id) } : { name: id }, opts),
      );
  return { networkId: network.then((found) => found?.id ?? (unknownText as never)) };
}
