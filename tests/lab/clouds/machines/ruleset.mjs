// The nftables rules of one network's router, through which all its machines' packets pass.
import { hexOf, SERVICES_ADDRESS } from "../../lib/network.mjs";

const UPLINK = "eth0";

/** The router's end of a link's cable. */
export const socketOf = (link) => `to${hexOf(link.address).join("")}`;

/**
 * Public addresses are swapped in statelessly on the uplink, as an internet gateway does. So a
 * packet for a neighbour's public address leaves, comes back, and is judged as one from outside.
 */
export function rulesetOf(links) {
  const each = (isWanted, line) => links.filter(isWanted).map(line).join("\n");
  const isTranslated = (link) => link.publicAddress && link.publicAddress !== link.address;
  return `flush ruleset
table ip cloud {
  chain arriving {
    type filter hook prerouting priority raw
    ${each(isTranslated, (link) => `iifname ${UPLINK} ip daddr ${link.publicAddress} ip daddr set ${link.address}`)}
  }
  chain leaving {
    type filter hook postrouting priority srcnat + 1
    ${each(isTranslated, (link) => `oifname ${UPLINK} ip saddr ${link.address} ip saddr set ${link.publicAddress}`)}
  }
  chain sharing {
    type nat hook postrouting priority srcnat
    ${each(
      (link) => !link.publicAddress,
      (link) => `oifname ${UPLINK} ip saddr ${link.address} masquerade`,
    )}
  }
  ${links.flatMap((link) => [chainOf(link, "in"), chainOf(link, "out")]).join("\n")}
  chain passing {
    type filter hook forward priority filter
    ct state established,related accept
    ip daddr ${SERVICES_ADDRESS} udp dport 53 accept
    ${links.flatMap(checksOf).join("\n")}
  }
}
`;
}

function checksOf(link) {
  const socket = socketOf(link);
  const hasWayOut = link.publicAddress || link.sharesExit;
  return [
    `iifname ${socket} ip saddr != ${link.address} drop`,
    hasWayOut ? "" : `iifname ${socket} oifname ${UPLINK} drop`,
    `iifname ${socket} jump out_${socket}`,
    `oifname ${socket} jump in_${socket}`,
  ];
}

function chainOf(link, direction) {
  const rules = link.firewall?.filter((rule) => rule.direction === direction);
  const lines = rules ? [...rules.flatMap(allow), "drop"] : [];
  return `chain ${direction}_${socketOf(link)} {\n${lines.join("\n")}\n}`;
}

function allow({ direction, protocol, from, to, peers }) {
  const hasPorts = ["tcp", "udp"].includes(protocol) && from !== undefined;
  const traffic = [
    protocol ? `meta l4proto ${protocol}` : "",
    hasPorts ? `th dport ${from === to ? from : `${from}-${to}`}` : "",
  ];
  return peers
    .filter((peer) => !peer.includes(":"))
    .map(
      (peer) => `ip ${direction === "in" ? "saddr" : "daddr"} ${peer} ${traffic.join(" ")} return`,
    );
}
