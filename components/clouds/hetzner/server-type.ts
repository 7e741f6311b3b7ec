import * as hcloud from "@pulumi/hcloud";
import type { HetznerSettings } from "../../../core/clouds/hetzner";
import type { MachineRequest } from "../site";
import type { Scope } from "./scope";

/** Hetzner cuts a machine's power before it tries a new type, and leaves it off if it refuses that. */
export async function checkServerType(
  { lookups }: Scope,
  request: MachineRequest<HetznerSettings>,
): Promise<void> {
  const { name, settings, isKept, resized } = request;
  const { serverType = "", location } = settings;
  if (isKept) return;
  const found = await lookups.find(
    `the server type "${serverType}"`,
    "Set serverType to a name from `hcloud server-type list`.",
    (opts) => hcloud.getServerType({ name: serverType }, opts),
  );
  if (!found) return;
  const inStock = found.locations.filter(({ available }) => available).map((it) => it.name);
  if (!inStock.includes(location ?? "")) {
    lookups.refuse(
      `${serverType} cannot be had in ${location} now, so node ${name} cannot get it. It is in stock in ${inStock.join(", ") || "no location"}. Choose another type, or try again later.`,
    );
  }
  if (resized?.diskSize !== undefined && found.disk < resized.diskSize) {
    lookups.refuse(
      `${serverType} has a disk of ${found.disk} GB, and that of node ${name} is ${resized.diskSize} GB and cannot shrink. Choose a larger type.`,
    );
  }
}
