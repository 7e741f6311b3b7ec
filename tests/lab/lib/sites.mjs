// A site is a home or an office: a router that translates its hosts' addresses and lets nothing in.
import { withLock } from "./cache.mjs";
import { bootHost, powerOffHost } from "./hosts.mjs";
import { addNetwork, EDGE_NETWORK, namespacePath, plugIn } from "./network.mjs";
import { run } from "./process.mjs";
import { readState, writeState } from "./state.mjs";

const PROVIDER_NETWORK = { bridge: "provider", gateway: "198.18.4.1", prefixLength: 24 };
const SITE_NETWORK = { bridge: "lan", gateway: "192.168.1.1", prefixLength: 24 };
const FIRST_LEASE = 100;

const ROUTER_RULES = `table ip site {
  chain input {
    type filter hook input priority filter
    iifname eth0 ct state new drop
  }
  chain forward {
    type filter hook forward priority filter
    iifname eth0 ct state new drop
    ip daddr ${EDGE_NETWORK.gateway}/${EDGE_NETWORK.prefixLength} drop
  }
  chain postrouting {
    type nat hook postrouting priority srcnat
    oifname eth0 masquerade
  }
}
`;

const addressIn = ({ gateway }, number) => gateway.replace(/\d+$/, number);

/** Reboots a host behind a site's router, and resolves to its address there. */
export async function moveToSite(layout, tools, host, siteName) {
  if (!/^[\w-]{1,40}$/.test(siteName ?? "")) {
    throw new Error(`A site's name is up to 40 letters, digits, "-" and "_", not "${siteName}".`);
  }
  const router = `site-${siteName}`;
  await powerOffHost(layout, host);
  const site = await withLock(layout.lock, async () => {
    await ensureRouter(layout, router);
    const site = { address: freeAddress(layout, router), network: { ...SITE_NETWORK, router } };
    recordSite(layout, host, site);
    return site;
  });
  await bootHost(layout, tools, { ...host, site });
  return site.address;
}

/** A host that is off then boots at its address among the other hosts again. */
export async function leaveSite(layout, host) {
  if (host.site) await withLock(layout.lock, () => recordSite(layout, host, undefined));
}

function recordSite(layout, { name }, site) {
  const state = readState(layout);
  const hosts = state.hosts.map((host) => (host.name === name ? { ...host, site } : host));
  writeState(layout, { ...state, hosts });
}

function freeAddress(layout, router) {
  const taken = readState(layout)
    .hosts.filter(({ site }) => site?.network.router === router)
    .map(({ site }) => site.address);
  let number = FIRST_LEASE;
  while (taken.includes(addressIn(SITE_NETWORK, number))) number++;
  return addressIn(SITE_NETWORK, number);
}

async function ensureRouter(layout, name) {
  const { siteRouters = [] } = readState(layout);
  if (siteRouters.includes(name)) return;
  if (siteRouters.length === 0) await addNetwork(layout, PROVIDER_NETWORK);

  const address = addressIn(PROVIDER_NETWORK, siteRouters.length + 2);
  await plugIn(layout, { name, address, network: PROVIDER_NETWORK });
  await addNetwork(layout, { ...SITE_NETWORK, router: name });
  const inRouter = ["nsenter", `--net=${namespacePath(layout, name)}`];
  await run([...inRouter, "nft", "--file", "-"], { input: ROUTER_RULES });
  await run([...inRouter, "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"]);
  writeState(layout, { ...readState(layout), siteRouters: [...siteRouters, name] });
}
