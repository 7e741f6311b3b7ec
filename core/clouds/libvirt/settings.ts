// The keys of `clouds.libvirt` and of its nodes.
import ipaddr from "ipaddr.js";
import { z } from "zod";
import { withoutUndefined } from "../../objects";
import * as value from "../../values/schemas";
import { machineKeys } from "../machine-keys";
import { knownImages } from "./images";

// The messages of these two leave the value out, since it may hold a password.
const uri = z
  .string()
  .refine(
    (text) =>
      /^qemu(\+[a-z0-9]+)?:\/\/([^\s:@/]+@)?[^\s@/]*\/system(\?\S+)?$/.test(text) &&
      URL.canParse(text),
    "expected qemu:///system or qemu+ssh://USER@HOST/system, without a password",
  );

const image = z
  .string()
  .refine(
    (text) =>
      knownImages.has(text) ||
      /^~?\/[^\0\n]+$/.test(text) ||
      /^https?:\/\/[^\s"\\@/]+\/[^\s"\\]+$/.test(text),
    `expected a path that starts with / or ~/, an http(s) URL without a password, or one of ${[...knownImages.keys()].join(", ")}`,
  );

const objectName = value.shaped(
  /^\w([\w .:+-]*[\w.+-])?$/,
  "a libvirt name: use letters, digits, spaces and . _ : + -",
);

const ipv4 = z.ipv4({ error: ({ input }) => `"${String(input)}" is not an IPv4 address` });

const addressInRange = z.string().refine((text) => ipaddr.IPv4.isValidCIDRFourPartDecimal(text), {
  error: ({ input }) => `"${String(input)}" is not an address with a prefix, as in 192.0.2.10/24`,
});

const subnet = z
  .string()
  .refine((text) => text.endsWith(".0/24") && ipaddr.IPv4.isValidCIDRFourPartDecimal(text), {
    error: ({ input }) => `"${String(input)}" is not a /24 range such as 192.168.150.0/24`,
  });

export const schema = z.strictObject({
  ...machineKeys,
  uri: uri.optional(),
  /** In MiB. */
  memory: value.wholeNumber(512, 16_777_216).optional(),
  vcpus: value.wholeNumber(1, 255).optional(),
  image: image.optional(),
  imageSha256: value.shaped(/^[0-9a-f]{64}$/, "a SHA-256 in 64 lower-case hex digits").optional(),
  /** An image that is in `pool` already. */
  baseVolume: objectName.optional(),
  pool: objectName.optional(),
  network: objectName.optional(),
  bridge: value.shaped(/^\w[\w.-]{0,14}$/, "the name of a bridge, such as br0").optional(),
  /** The range of the network that k3span makes. */
  subnet: subnet.optional(),
  address: addressInRange.optional(),
  gateway: ipv4.optional(),
  dns: z.array(value.ipAddress).min(1, "must name at least one server").optional(),
  /** In seconds. */
  bootTimeout: value.wholeNumber(1, 86_400).optional(),
});

export type Settings = z.output<typeof schema>;

const defaults = {
  uri: "qemu:///system",
  memory: 2048,
  vcpus: 2,
  diskSize: 20,
  image: "ubuntu-24.04",
  bootTimeout: 600,
};

export type FullSettings = Settings & typeof defaults;

export function withDefaults(settings: Settings): FullSettings {
  return { ...defaults, ...withoutUndefined(settings) };
}

/** Whether the machine is on a NAT network that k3span makes. */
export function ownsNetwork({ network, bridge }: Settings): boolean {
  return network === undefined && bridge === undefined;
}

/** Empty for the machine that Pulumi runs on. */
export function hypervisorHost(settings: Settings): string {
  return new URL(withDefaults(settings).uri).hostname;
}
