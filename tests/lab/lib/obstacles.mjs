// What makes hosts and downloads hard to reach. The hub's rules are always made anew from the state.
import { withLock } from "./cache.mjs";
import { bootHost, powerOffHost } from "./hosts.mjs";
import { EDGE_NETWORK, inHub, ip, routeThroughHub, SERVICES_ADDRESS } from "./network.mjs";
import { run } from "./process.mjs";
import { PROXY_SOURCE } from "./sources.mjs";
import { readState, writeState } from "./state.mjs";

export const setDownloads = (layout, on) =>
  change(layout, (state) => ({ ...state, downloadsOff: !on }));

export const isolate = (layout, host, isolated) => changeHost(layout, host, { isolated });

/** Resolves to the address that the other hosts see. */
export async function putBehindNat(layout, host) {
  if (host.natAddress) return host.natAddress;
  const natAddress = `198.18.3.${host.name.replace("host", "")}`;
  await changeHost(layout, host, { natAddress });
  await routeThroughHub(layout, host);
  return natAddress;
}

export async function readdress(layout, tools, host, address) {
  const prefix = EDGE_NETWORK.gateway.replace(/\d+$/, "");
  const usable = Array.from({ length: 253 }, (_, index) => `${prefix}${index + 2}`);
  if (!usable.includes(address)) {
    throw new Error(`A host's address is ${usable[0]} to ${usable.at(-1)}, not ${address}.`);
  }
  const holder = readState(layout).hosts.find((other) => other.address === address);
  if (holder) throw new Error(`${holder.name} already has ${address}.`);

  await powerOffHost(layout, host);
  await changeHost(layout, host, { address });
  // The hardware address changes too, while the IPv6 address stays.
  await ip(layout, "hub", [`neighbour flush dev ${EDGE_NETWORK.bridge}`]);
  await bootHost(layout, tools, { ...host, address });
}

const changeHost = (layout, { name }, fields) =>
  change(layout, (state) => ({
    ...state,
    hosts: state.hosts.map((host) => (host.name === name ? { ...host, ...fields } : host)),
  }));

const change = (layout, update) =>
  withLock(layout.lock, async () => {
    const state = update(readState(layout));
    await run([...inHub(layout), "nft", "--file", "-"], { input: rulesetOf(state) });
    writeState(layout, state);
  });

function rulesetOf({ hosts, downloadsOff }) {
  const rules = [
    ...(downloadsOff ? [DOWNLOADS_OFF] : []),
    ...hosts.filter((host) => host.isolated).flatMap(isolationRules),
    ...hosts.filter((host) => host.natAddress).flatMap(natRules),
  ];
  const chain = (hook, type, priority) => `chain ${hook} {
    type ${type} hook ${hook} priority ${priority};
    ${rules.flatMap((rule) => rule[hook] ?? []).join("\n")}
  }`;
  return `table inet obstacles
flush table inet obstacles
table inet obstacles {
  ${chain("input", "filter", "filter")}
  ${chain("output", "filter", "filter")}
  ${chain("forward", "filter", "filter")}
  ${chain("postrouting", "nat", "srcnat")}
}
`;
}

const DOWNLOADS_OFF = {
  input: `ip saddr != ${PROXY_SOURCE} ip daddr ${SERVICES_ADDRESS} tcp dport 443 reject with tcp reset`,
};

const isolationRules = ({ address, address6 }) => [
  { output: `ip daddr ${address} tcp dport 22 reject with icmp host-unreachable` },
  { output: `ip6 daddr ${address6} tcp dport 22 reject with icmpv6 addr-unreachable` },
];

const natRules = ({ address, natAddress }) => [
  { output: `ip daddr ${address} ct state new tcp dport != 22 reject with tcp reset` },
  { forward: `ip daddr ${address} ct state new drop` },
  { postrouting: `ip saddr ${address} snat ip to ${natAddress}` },
];
