import { lookup } from "node:dns/promises";
import ipaddr from "ipaddr.js";

/**
 * The address at which other nodes can reach a host that SSH reaches as `host`.
 * Undefined when that tells nothing, as with a tunnel on loopback.
 */
export async function addressOf(host: string): Promise<string | undefined> {
  if (ipaddr.IPv6.isValid(host))
    return ipaddr.parse(host).range() === "loopback" ? undefined : host;
  // SSH reports a name that does not resolve, in its own words.
  const address = await lookup(host, 4).then(
    (found) => found.address,
    () => "",
  );
  const usable = ipaddr.IPv4.isValid(address) && ipaddr.parse(address).range() !== "loopback";
  return usable ? address : undefined;
}
