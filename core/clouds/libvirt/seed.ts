// The files of cloud-init's NoCloud disk. The user's text is one of them, whole, so nothing is merged.
import { readFileSync } from "node:fs";
import { quotedYaml } from "../../quoted-text";
import { fixedMac } from "./addresses";
import { scriptPath } from "./script";
import type { Settings } from "./settings";

export interface SeedArgs {
  readonly domain: string;
  readonly hostname: string;
  readonly publicKey: string;
  readonly settings: Settings;
}

export interface Seed {
  readonly metaData: string;
  readonly userData: string;
  readonly vendorData: string;
  /** Without it, cloud-init asks DHCP. */
  readonly networkConfig: string | undefined;
}

export function seedFiles({ domain, hostname, publicKey, settings }: SeedArgs): Seed {
  return {
    metaData: quotedYaml({
      "instance-id": domain,
      "local-hostname": hostname,
      "public-keys": [publicKey],
    }),
    userData: settings.cloudInit ?? "#cloud-config\n{}\n",
    vendorData: readFileSync(scriptPath("guest-agent"), "utf8"),
    networkConfig: networkConfig(domain, settings),
  };
}

function networkConfig(domain: string, { address, gateway, dns }: Settings): string | undefined {
  if (!address) return undefined;
  const subnet = { type: "static", address, gateway, dns_nameservers: dns ?? [gateway] };
  // Version 1 means the same to every distribution's renderer.
  return quotedYaml({
    version: 1,
    config: [{ type: "physical", name: "eth0", mac_address: fixedMac(domain), subnets: [subnet] }],
  });
}
