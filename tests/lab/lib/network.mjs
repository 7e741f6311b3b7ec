// The hub is a namespace with no uplink. It routes between the lab's networks, holds the name and
// download servers, and is where `lab exec` runs.
import { existsSync, readdirSync } from "node:fs";
import { run } from "./process.mjs";

export const SERVICES_ADDRESS = "198.18.0.1";
export const DOWNLOAD_HOSTS = [
  ...["get.k3s.io", "update.k3s.io", "github.com"],
  ...["tailscale.com", "pkgs.tailscale.com"],
];
/** A tailnet's control server has an address of its own, so it stays when downloads are off. */
export const LOGIN_SERVER = { name: "headscale.lab", address: "198.18.0.2" };
export const RESOLV_CONF = `nameserver ${SERVICES_ADDRESS}\noptions timeout:2\n`;
export const MAX_HOSTS = 240;

export const EDGE_NETWORK = { bridge: "edge", gateway: "10.200.0.1", prefixLength: 24 };
const EDGE_GATEWAY6 = "fd00:200::1";

const hasIPv6 = existsSync("/proc/net/if_inet6");

export const planHost = (number) => ({
  name: `host${number}`,
  address: `10.200.0.${10 + number}`,
  address6: `fd00:200::${10 + number}`,
  network: EDGE_NETWORK,
});

export const namespacePath = (layout, member) => `/run/netns/${layout.namespace(member)}`;

export const inHub = (layout) => ["nsenter", `--net=${namespacePath(layout, "hub")}`];

export async function createHub(layout) {
  await run(["ip", "netns", "add", layout.namespace("hub")]);
  await ip(layout, "hub", ["link set lo up", `address add ${SERVICES_ADDRESS}/32 dev lo`]);
  await run([...inHub(layout), "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"]);
  await addNetwork(layout, EDGE_NETWORK);
  if (hasIPv6)
    await ip(layout, "hub", [`address add ${EDGE_GATEWAY6}/64 dev ${EDGE_NETWORK.bridge} nodad`]);
}

export async function addNetwork(layout, network) {
  const { bridge, gateway, prefixLength } = network;
  await ip(layout, routerOf(network), [
    `link add ${bridge} address 02:00:${hexOf(gateway).join(":")} type bridge`,
    `address add ${gateway}/${prefixLength} dev ${bridge}`,
    `link set ${bridge} up`,
  ]);
}

export async function plugIn(layout, host) {
  const { name } = host;
  const { address, address6, natAddress, network } = placeOf(host);
  // A fixed hardware address keeps the neighbours' ARP entries right across a reboot.
  const peer = `eth0 address 02:00:${hexOf(address).join(":")} netns ${layout.namespace(name)}`;
  await run(["ip", "netns", "add", layout.namespace(name)]);
  await ip(layout, routerOf(network), [
    `link add ${portOf(host)} type veth peer name ${peer}`,
    `link set ${portOf(host)} master ${network.bridge} up`,
  ]);
  await ip(layout, name, [
    "link set lo up",
    `address add ${address}/${network.prefixLength} dev eth0`,
    "link set eth0 up",
    `route add default via ${network.gateway}`,
  ]);
  if (address6 && hasIPv6) {
    await ip(layout, name, [
      `address add ${address6}/64 dev eth0 nodad`,
      `route add default via ${EDGE_GATEWAY6}`,
    ]);
  }
  if (natAddress) await routeThroughHub(layout, host);
}

/** Takes a running host off its bridge, so that all its packets pass the hub's rules. It loses IPv6. */
export async function routeThroughHub(layout, host) {
  const { name, address, network } = host;
  if (!existsSync(namespacePath(layout, name))) return;
  await ip(layout, "hub", [
    `link set ${portOf(host)} nomaster`,
    `route add ${address}/32 dev ${portOf(host)} src ${network.gateway}`,
  ]);
  await ip(layout, name, [
    `route add ${network.gateway}/32 dev eth0`,
    `route replace ${address.replace(/\d+$/, "0")}/${network.prefixLength} via ${network.gateway}`,
    ...(hasIPv6
      ? [`route delete default via ${EDGE_GATEWAY6}`, `address delete ${host.address6}/64 dev eth0`]
      : []),
    "neighbour flush dev eth0",
  ]);
}

export async function unplug(layout, host) {
  if (!existsSync(namespacePath(layout, host.name))) return;
  // The kernel frees a namespace's links some time later, too late for a quick reboot.
  await ip(layout, routerOf(placeOf(host).network), [`link delete ${portOf(host)}`]);
  await run(["ip", "netns", "delete", layout.namespace(host.name)]);
}

export async function removeNamespaces(layout) {
  const names = existsSync("/run/netns") ? readdirSync("/run/netns") : [];
  for (const name of names.filter((name) => name.startsWith(layout.namespace("")))) {
    await run(["ip", "netns", "delete", name]);
  }
}

export const ip = (layout, member, commands) =>
  run(["ip", "-netns", layout.namespace(member), "-batch", "-"], {
    input: `${commands.join("\n")}\n`,
  });

export const hexOf = (address) =>
  address.split(".").map((part) => Number(part).toString(16).padStart(2, "0"));

/** A host at a site has that site's network and an address there, in place of its own. */
const placeOf = (host) => host.site ?? host;

const routerOf = (network) => network.router ?? "hub";

const portOf = (host) => `port${hexOf(host.address).join("")}`;
