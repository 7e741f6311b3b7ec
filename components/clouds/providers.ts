// The providers that a Cluster's caller gives it, directly or through a parent.
import type * as pulumi from "@pulumi/pulumi";
import { K3spanError } from "../../core/errors";
import { throwForUser } from "../user-error";

type Settings = Readonly<Record<string, unknown>>;

/** Each cloud's Pulumi package, and the setting with which nodes name a login of their own. */
const packages: Readonly<Record<string, { name: string; loginKey?: string }>> = {
  aws: { name: "aws", loginKey: "profile" },
  openstack: { name: "openstack", loginKey: "cloudName" },
  hetzner: { name: "hcloud" },
};

/** Undefined where the Site is to make its own. */
export function callersProvider(
  resource: pulumi.Resource,
  cloud: string,
  settings: Settings,
): pulumi.ProviderResource | undefined {
  const { name, loginKey = "" } = packages[cloud] ?? {};
  return name && !settings[loginKey] ? resource.getProvider(`${name}:index:Provider`) : undefined;
}

/** A provider works in its own region, whatever the nodes ask for. */
export function refuseOtherRegion(
  cloud: string,
  wanted: unknown,
  actual: string | undefined,
): void {
  if (typeof wanted !== "string" || !actual || wanted === actual) return;
  const message =
    `${cloud}: the nodes' region is ${wanted}, and the provider given to the Cluster is for ${actual}. ` +
    `Make the two agree, or give those nodes a ${packages[cloud]?.loginKey}, with which they get a provider of their own.`;
  throwForUser(new K3spanError("invalid-input", message));
}
