// What the settings name in the project, by name or by id.
import type { InvokeOptions } from "@pulumi/pulumi";
import { openStackDefaults } from "../../../core/clouds/openstack";
import { loosePattern } from "../../../core/clouds/openstack-images";
import { isUnknown } from "../../inputs/stand-ins";
import { unknownText } from "../../sdk-internals";
import type { Request, Scope } from "./scope";
import { compute, images, networking } from "./sdk";

function isId(text: string): boolean {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}

export async function flavorId({ lookups }: Scope, request: Request): Promise<string> {
  const { flavor = "" } = request.settings;
  const found = await lookups.findPart(
    request,
    `the flavour "${flavor}"`,
    "Set flavor to a name or id from `openstack flavor list`.",
    (opts) => flavorOf(flavor, opts),
  );
  return found?.id ?? unknownText;
}

/** A flavour's id may be any text. */
export function flavorOf(nameOrId: string, opts: InvokeOptions): Promise<compute.GetFlavorResult> {
  return compute
    .getFlavor({ name: nameOrId }, opts)
    .catch(() => compute.getFlavor({ flavorId: nameOrId }, opts));
}

/** Once a refresh has seen that a machine's flavour is gone, the provider replaces it rather than resize it. */
export async function checkResizable(
  { lookups }: Scope,
  { name, resized }: Request,
): Promise<void> {
  const { instanceId: id } = resized ?? {};
  if (id === undefined) return;
  await lookups.find(
    `the flavour that node ${name} has now`,
    "A resize from a deleted flavour can wipe the machine. Put flavor back, add a node of the new one, and remove this node.",
    async (opts) => {
      const { flavorId } = await compute.getInstanceV2({ id }, opts);
      if (!flavorId) throw new Error("the machine has none");
      return compute.getFlavor({ flavorId }, opts);
    },
  );
}

export async function checkKeyPair({ lookups }: Scope, request: Request): Promise<void> {
  const { keyName: name } = request.settings;
  if (name === undefined || isUnknown(name) || request.isKept || request.resized) return;
  await lookups.find(
    `the key pair "${name}"`,
    "A key pair is its user's own. Import it under this login too, or leave keyName out.",
    (opts) => compute.getKeypair({ name }, opts),
  );
}

export async function imageId({ lookups }: Scope, request: Request): Promise<string> {
  const { image = openStackDefaults.image } = request.settings;
  if (isUnknown(image) || isId(image)) return image;
  const nameRegex = loosePattern(image);
  const found = await lookups.findPart(
    // A resize keeps the disk.
    { isKept: request.isKept || request.resized !== undefined },
    `the image "${image}"`,
    "Set image to a name or id from `openstack image list`.",
    (opts) =>
      images.getImage({ name: image, mostRecent: true }, opts).catch((error: unknown) => {
        if (!nameRegex) throw error;
        // Only the cloud's operator can publish a public image, so a loose match trusts no stranger.
        return images.getImage({ nameRegex, visibility: "public", mostRecent: true }, opts);
      }),
  );
  return found?.id ?? unknownText;
}

export async function securityGroupId({ lookups }: Scope, group: string): Promise<string> {
  if (isUnknown(group) || isId(group)) return group;
  const found = await lookups.find(
    `the security group "${group}"`,
    "Set securityGroups to names or ids from `openstack security group list`.",
    (opts) => networking.getSecGroup({ name: group }, opts),
  );
  return found?.id ?? unknownText;
}

function networkNamed(text: string | undefined, id: string | undefined): networking.GetNetworkArgs {
  if (id !== undefined) return { networkId: id };
  if (text === undefined) return {};
  return isId(text) ? { networkId: text } : { name: text };
}

export function network(
  { lookups }: Scope,
  wanted: string,
): Promise<networking.GetNetworkResult | undefined> {
  if (isUnknown(wanted)) return Promise.resolve(undefined);
  return lookups.findSame(
    `the network "${wanted}"`,
    "Set network to a name or id from `openstack network list`, or leave it out for a new one.",
    (opts, id) => networking.getNetwork(networkNamed(wanted, id), opts),
  );
}

/** The external network that is named, or else the only one. */
export async function pool(
  { lookups }: Scope,
  wanted: string | undefined,
): Promise<{ id: string; name: string }> {
  const found = await lookups.findSame(
    wanted ? `the external network "${wanted}"` : "exactly one external network",
    "Set floatingIpPool to a name or id from `openstack network list --external`.",
    (opts, id) => networking.getNetwork({ external: true, ...networkNamed(wanted, id) }, opts),
  );
  return found ? { id: found.id, name: found.name ?? "" } : { id: unknownText, name: unknownText };
}
