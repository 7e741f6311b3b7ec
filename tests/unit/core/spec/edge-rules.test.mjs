import assert from "node:assert/strict";
import { checkSpec } from "../../../../dist/core/spec/check.js";
import { firewallFor, reachesApiBySsh } from "../../../../dist/core/spec/firewall.js";

const main = { role: "master", host: "192.168.1.10" };
const onCloud = { role: "master", cloud: "hetzner", serverType: "cx22", location: "nbg1" };
const checked = (keys) => checkSpec({ nodes: { main }, ...keys }, "/");

function refuses(base, cases) {
  for (const [title, keys, message] of cases)
    it(`refuses ${title}`, () => assert.throws(() => checked({ ...base, ...keys }), message));
}

describe("reach: tailnet in a spec", () => {
  refuses({ reach: "tailnet" }, [
    [
      "its settings without it",
      { reach: "public", tailnet: { apiKey: "k" } },
      /tailnet: needs reach: tailnet/,
    ],
    ["two kinds of key", { tailnet: { apiKey: "a", authKey: "b" } }, /apiKey or authKey, not both/],
    [
      "tags for a key that has its own",
      { tailnet: { authKey: "b", tags: ["tag:a"] } },
      /tailnet.tags/,
    ],
    [
      "another pod network",
      { k3s: { config: { "flannel-backend": "vxlan" } } },
      /flannel-backend: does not go with/,
    ],
    [
      "k3s's own VPN",
      { nodes: { main: { ...main, config: { "vpn-auth": "x" } } } },
      /vpn-auth: does not go with/,
    ],
    [
      "a public address",
      { nodes: { main: { ...main, publicAddress: "198.51.100.1" } } },
      /publicAddress: does not go/,
    ],
    [
      "IPv6 pods",
      { k3s: { config: { "cluster-cidr": "10.42.0.0/16,fd00:42::/56" } } },
      /one IPv4 range/,
    ],
    [
      "a direct way to an API that is closed",
      { apiAccess: "direct", nodes: { main: onCloud } },
      /direct needs adminCidrs/,
    ],
    [
      "another's server",
      { join: { host: "a", token: "t" }, nodes: {} },
      /reach: is for a cluster that k3span founds/,
    ],
  ]);

  it("repeats no key in an error", () => {
    assert.throws(
      () => checked({ reach: "tailnet", tailnet: { apiKey: "hskey two" } }),
      ({ message }) => /apiKey: must not/.test(message) && !message.includes("hskey"),
    );
  });

  it("reads a login server and a key as they are pasted", () => {
    for (const loginServer of [
      "hs.example.com",
      " https://hs.example.com/ ",
      "https://hs.example.com",
    ]) {
      const { tailnet } = checked({ reach: "tailnet", tailnet: { loginServer, apiKey: "key\n" } });
      assert.deepEqual(tailnet, { loginServer: "https://hs.example.com", apiKey: "key" });
    }
  });

  it("closes a cloud's API to all but adminCidrs, and opens only Tailscale's port to nodes", () => {
    const fromOutside = (keys) => {
      const spec = checked({
        reach: "tailnet",
        k3s: { config: { disable: "traefik" } },
        nodes: { main: onCloud },
        ...keys,
      });
      const open = firewallFor(spec.nodes.main, spec).rules.flatMap(({ name, direction, peers }) =>
        peers.filter((it) => direction === "in" && it.includes("/")).map((it) => `${name} ${it}`),
      );
      return [reachesApiBySsh(spec), ...open];
    };
    assert.deepEqual(fromOutside({}), [true, "in-tcp-22 0.0.0.0/0", "in-udp-41641 0.0.0.0/0"]);
    assert.deepEqual(fromOutside({ adminCidrs: ["203.0.113.7"] }), [
      false,
      "in-tcp-22 203.0.113.7/32",
      "in-tcp-6443 203.0.113.7/32",
      "in-udp-41641 0.0.0.0/0",
    ]);
    assert.equal(reachesApiBySsh(checked({ reach: "tailnet" })), false);
  });
});

describe("apiVip in a spec", () => {
  refuses({ apiVip: "192.168.1.50" }, [
    ["a prefix", { apiVip: "192.168.1.50/24" }, /without a port or a prefix/],
    ["a node's own address", { apiVip: main.host }, /the address of node main/],
    ["an address of the services", { apiVip: "10.43.0.50" }, /inside service-cidr/],
    ["a balancer beside it", { apiEndpoint: "lb.example.com" }, /this or apiEndpoint, not both/],
    ["servers on a cloud", { nodes: { main: onCloud } }, /main is on hetzner.*apiLoadBalancer/],
  ]);
});
