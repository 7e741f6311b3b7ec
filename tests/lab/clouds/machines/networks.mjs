// Each cloud network is a router in a namespace of its own, with one cable to every machine.
import { addNetwork, ip, namespacePath, plugIn, unplug } from "../../lib/network.mjs";
import { run } from "../../lib/process.mjs";
import { INTERNET, PUBLIC_RANGES } from "./internet.mjs";
import { rulesetOf, socketOf } from "./ruleset.mjs";

/**
 * One network interface of a device.
 *
 * @typedef {object} Link
 * @property {string} network Links with the same text here reach each other.
 * @property {string} address
 * @property {string} [route] The range that it leads to. Default: everywhere.
 * @property {number} [mtu] Default: 1500.
 * @property {string} [publicAddress] Leads to `address` from outside.
 * @property {boolean} [sharesExit] Without a public address, it goes out by the router's.
 * @property {{ direction: "in" | "out", protocol?: string, from?: number, to?: number,
 *   peers: string[] }[]} [firewall] All that is allowed. Default: everything.
 */

const GATEWAY = "198.18.2.1";
const NOBODY = "198.18.1.254";

export class Networks {
  #routers = new Map();

  constructor(layout) {
    this.layout = layout;
  }

  /** What must be set up for the devices' links, in order; see `Machines`. */
  parts(devices) {
    const links = devices.flatMap((device) =>
      device.links.map((link, index) => ({ ...link, device, name: `eth${index}` })),
    );
    const networks = [...new Set(links.map((link) => link.network))];
    const linksOn = (network) => links.filter((link) => link.network === network);
    return [
      ...(this.#routers.size + networks.length > 0 ? [this.#internet()] : []),
      ...networks.map((network) => this.#router(network)),
      ...networks.map((network) => this.#rules(network, rulesetOf(linksOn(network)))),
      ...links.map((link) => this.#cable(link)),
      ...links.filter((link) => link.publicAddress).map((link) => this.#publicRoute(link)),
    ];
  }

  #routerOf(network) {
    if (!this.#routers.has(network)) {
      const number = this.#routers.size + 2;
      const address = INTERNET.gateway.replace(/\d+$/, number);
      this.#routers.set(network, { name: `router${number}`, address, network: INTERNET });
    }
    return this.#routers.get(network);
  }

  #inRouter(network, argv, input) {
    const namespace = namespacePath(this.layout, this.#routerOf(network).name);
    return run(["nsenter", `--net=${namespace}`, ...argv], { input });
  }

  #internet() {
    return {
      key: ["internet"],
      add: async () => {
        await addNetwork(this.layout, INTERNET);
        // An address that nobody holds is silent, rather than refused at once.
        await ip(this.layout, "hub", [
          `neighbour add ${NOBODY} lladdr 02:ff:ff:ff:ff:ff dev ${INTERNET.bridge}`,
          ...Object.values(PUBLIC_RANGES).map((range) => `route add ${range} via ${NOBODY}`),
        ]);
      },
    };
  }

  #router(network) {
    const router = this.#routerOf(network);
    return {
      key: ["router", network],
      add: async () => {
        await plugIn(this.layout, router);
        await ip(this.layout, router.name, [`address add ${GATEWAY}/32 dev lo`]);
        await this.#inRouter(network, ["sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"]);
      },
      remove: () => unplug(this.layout, router),
    };
  }

  #rules(network, ruleset) {
    return {
      key: ["rules", network, ruleset],
      add: () => this.#inRouter(network, ["nft", "--file", "-"], ruleset),
    };
  }

  #cable(link) {
    const { device, name, network, address, route = "default", mtu = 1500 } = link;
    const [router, socket] = [this.#routerOf(network).name, socketOf(link)];
    return {
      key: ["cable", device.name, device.starts, device.disks, name, network, address],
      add: async () => {
        await ip(this.layout, router, [
          `link add ${socket} up mtu ${mtu} type veth peer name ${name} mtu ${mtu} netns ${this.layout.namespace(device.name)}`,
          `route add ${address} dev ${socket}`,
        ]);
        await ip(this.layout, device.name, [
          `address add ${address}/32 dev ${name}`,
          `link set ${name} up`,
          `route add ${route} via ${GATEWAY} dev ${name} onlink`,
        ]);
      },
      remove: () => ip(this.layout, router, [`link delete ${socket}`]),
    };
  }

  #publicRoute({ network, publicAddress }) {
    const route = `${publicAddress} via ${this.#routerOf(network).address}`;
    return {
      key: ["route", route],
      add: () => ip(this.layout, "hub", [`route add ${route}`]),
      remove: () => ip(this.layout, "hub", [`route delete ${route}`]),
    };
  }
}
