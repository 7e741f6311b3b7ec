// Hands out addresses in rising order, so that a replacement never gets its forerunner's by luck.
import ipaddr from "ipaddr.js";
import { PUBLIC_RANGES } from "../machines/internet.mjs";

const FIRST_FREE = 10;
const counts = new Map();

export function nextAddress(range) {
  const [start, prefixLength] = ipaddr.IPv4.parseCIDR(range);
  const offset = counts.get(range) ?? FIRST_FREE;
  if (offset >= 2 ** (32 - prefixLength) - 1) throw new Error(`The lab has used up ${range}.`);
  counts.set(range, offset + 1);
  const bytes = Buffer.from(start.octets);
  bytes.writeUInt32BE(bytes.readUInt32BE() + offset);
  return bytes.join(".");
}

export const nextPublicAddress = (account) => nextAddress(PUBLIC_RANGES[account.cloud.name]);

/** Whether an IPv4 address or range lies wholly in `range`. */
export function isWithin(inner, range) {
  const [address, prefixLength = 32] = inner.split("/");
  const outer = ipaddr.IPv4.parseCIDR(range);
  return Number(prefixLength) >= outer[1] && ipaddr.IPv4.parse(address).match(outer);
}

export const overlap = (one, other) => isWithin(one, other) || isWithin(other, one);

export function hasHostBits(range) {
  const [address] = ipaddr.parseCIDR(range);
  const family = address.kind() === "ipv4" ? ipaddr.IPv4 : ipaddr.IPv6;
  return family.networkAddressFromCIDR(range).toString() !== address.toString();
}
