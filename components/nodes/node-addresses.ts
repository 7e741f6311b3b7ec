// The addresses of a node's config.yaml, from what its host Command has printed.
import * as pulumi from "@pulumi/pulumi";
import { scriptResult } from "../../core/host/script";
import { nodeAddresses, type NodeConfigArgs } from "../../core/k3s/config";
import type { Role } from "../../core/k3s/types";
import type { Place } from "./tailnet-member";

type Addresses = Pick<NodeConfigArgs, "privateAddresses" | "publicAddresses" | "privateInterface">;

export function addressesOf(
  hostReport: pulumi.Output<string>,
  publicAddress: pulumi.Input<string | undefined>,
): pulumi.Output<Addresses> {
  return pulumi.all([hostReport, publicAddress]).apply(([stdout, external]) => ({
    ...nodeAddresses(scriptResult(stdout, "address")?.split(" ") ?? [], external),
    privateInterface: scriptResult(stdout, "interface"),
  }));
}

/** A worker has that address alone: its own network may change, and two may have one address there. */
export function addressesInTailnet(
  hostReport: pulumi.Output<string>,
  place: Promise<Place>,
  role: Role,
): pulumi.Output<Addresses> {
  return hostReport.apply(async (stdout) => {
    // A preview without a record has only the host's last word.
    const address = (await place).publicAddress || scriptResult(stdout, "tailnet");
    const own = role === "worker" ? address : scriptResult(stdout, "address");
    return nodeAddresses(own ? [own] : [], address);
  });
}
