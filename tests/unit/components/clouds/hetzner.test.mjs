import assert from "node:assert/strict";
import { firewall } from "../../../../dist/components/clouds/hetzner/firewall.js";
import { keyPairFrom } from "../../../../dist/core/ssh/keys.js";
import {
  graphsOf,
  hostNumber,
  itKeepsTheContractOfASite,
  useEnvironment,
  waitsFor,
} from "../../support/clouds.mjs";

const fake = {
  lookups: {
    getNetwork: () => ({ id: 77 }),
    getSshKeys: () => ({ sshKeys: [] }),
    getServerType: () => ({
      disk: 40,
      locations: ["fsn1", "nbg1", "hel1", "ash", "hil", "sin"].map((name) => ({
        name,
        available: true,
      })),
    }),
  },
  outputs: {
    Server: ({ name }) => ({
      id: `${hostNumber(name)}`,
      ipv4Address: `198.51.100.${hostNumber(name)}`,
      primaryDiskSize: 40,
    }),
    ServerNetwork: ({ name }) => ({ ip: `10.81.0.${hostNumber(name)}` }),
    Network: () => ({ id: "1" }),
    NetworkSubnet: ({ inputs }) => ({ id: `1-${inputs.ipRange}` }),
    Firewall: ({ name }) => ({ id: name.endsWith("servers") ? "2" : "3" }),
    SshKey: () => ({ id: "4" }),
    PlacementGroup: () => ({ id: "5" }),
    LoadBalancer: () => ({ id: "6", ipv4: "203.0.113.9" }),
  },
};

const graphFor = graphsOf("hetzner", { location: "nbg1", serverType: "cx23" }, fake);
const ranges = (count) => Array.from({ length: count }, (_, i) => `10.${i >> 8}.${i % 256}.0/24`);

describe("HetznerSite", () => {
  useEnvironment({ HCLOUD_TOKEN: "a-secret-token" });

  itKeepsTheContractOfASite(graphFor, {
    machine: "server",
    tags: "labels",
    inbound: (graph) =>
      graph
        .all("Firewall")
        .flatMap(({ inputs }) => inputs.rules)
        .filter(({ direction }) => direction === "in")
        .map(({ protocol, port, sourceIps }) => {
          const [from, to = from] = port === "any" ? [] : port.split("-").map(Number);
          return { protocol, from, to, ranges: sourceIps };
        }),
  });

  it("asks for a network by the id that its name once had, and for a running machine's type not at all", async () => {
    const spec = { settings: { network: "farm" } };
    const { memory } = (await graphFor(spec)).outputs;
    const again = await graphFor({ ...spec, memory });
    assert.deepEqual([again.asked("getNetwork"), again.asked("getServerType")], [[{ id: 77 }], []]);
  });

  it("makes Ubuntu machines in a new network, and spreads only the servers", async () => {
    const graph = await graphFor({ nodes: { batch: { cloudInit: "#!/bin/sh" } } });
    const { inputs, ignoreChanges } = graph.named("main/server");
    const { name, ...rest } = inputs;
    assert.match(name, /^k3s-main-[0-9a-f]{8}$/);
    assert.deepEqual(rest, {
      location: "nbg1",
      serverType: "cx23",
      keepDisk: true,
      image: "ubuntu-24.04",
      sshKeys: ["4"],
      firewallIds: [2],
      placementGroupId: 5,
      labels: { Name: "main", Role: "master", ClusterName: "k3s" },
    });
    assert.deepEqual(ignoreChanges, ["image", "sshKeys", "userData"]);
    const { placementGroupId, firewallIds, userData } = graph.named("batch/server").inputs;
    assert.deepEqual([placementGroupId, firewallIds, userData], [undefined, [3], "#!/bin/sh"]);
    assert.equal(graph.named("/spread").inputs.type, "spread");
    assert.deepEqual(graph.named("main/network").inputs, {
      serverId: 10,
      subnetId: "1-10.81.0.0/24",
    });
    assert.equal(graph.login("main"), "root@198.51.100.10");
    assert.equal(graph.config("batch")["node-ip"], "10.81.0.30");
    assert.doesNotMatch(JSON.stringify(graph.resources), /a-secret-token/);
  });

  it("makes a network in each network zone, and uploads a key once for all", async () => {
    const graph = await graphFor({
      nodes: { near: { location: "hel1" }, far: { location: "ash" } },
    });
    assert.deepEqual(
      graph
        .all("NetworkSubnet")
        .map(({ inputs }) => `${inputs.networkZone} ${inputs.ipRange}`)
        .sort(),
      ["eu-central 10.81.0.0/24", "us-east 10.81.1.0/24"],
    );
    assert.equal(graph.all("SshKey").length, 1);
  });

  it("uses an existing network, firewall and key as they are", async () => {
    const graph = await graphFor({
      settings: { network: "lab", firewallIds: ["8"], keyName: "mine" },
      nodes: { batch: { network: 77, image: 1234 } },
    });
    assert.deepEqual(["Network", "NetworkSubnet", "Firewall", "SshKey"].flatMap(graph.all), []);
    assert.deepEqual(graph.asked("getNetwork"), [{ name: "lab" }, { id: 77 }]);
    assert.deepEqual(graph.named("main/network").inputs, { serverId: 10, networkId: 77 });
    const { firewallIds, sshKeys, image } = graph.named("batch/server").inputs;
    assert.deepEqual([firewallIds, sshKeys, image], [[8], ["mine"], "1234"]);
  });

  it("uploads the user's key unless someone else has, and keeps its own upload", async () => {
    const { privateKey, publicKey } = keyPairFrom("a seed");
    const given = (...sshKeys) =>
      graphFor({ ssh: { key: privateKey } }, { getSshKeys: () => ({ sshKeys }) });
    const keysOf = (graph) => [graph.all("SshKey").length, graph.named("/server").inputs.sshKeys];

    const first = await given({ id: 8, name: "other", publicKey: keyPairFrom("other").publicKey });
    assert.deepEqual(keysOf(first), [1, ["4"]]);
    const { name } = first.all("SshKey")[0].inputs;
    assert.deepEqual(keysOf(await given({ id: 4, name, publicKey })), [1, ["4"]]);
    const theirs = { id: 9, name: "laptop", publicKey: `${publicKey} me@laptop` };
    assert.deepEqual(keysOf(await given(theirs)), [0, ["9"]]);
  });

  it("writes rules for the public interface only, and outbound ones only when asked", async () => {
    const rulesOf = async (spec) =>
      (await graphFor(spec))
        .named("firewall/servers")
        .inputs.rules.map(
          (it) => `${it.direction} ${it.protocol} ${it.port} ${it.sourceIps ?? it.destinationIps}`,
        );
    assert.deepEqual(await rulesOf({ adminCidrs: ["192.0.2.7"], reach: "private" }), [
      "in tcp 22 192.0.2.7/32",
      "in tcp 6443 192.0.2.7/32",
      "in tcp 80 0.0.0.0/0",
      "in tcp 443 0.0.0.0/0",
    ]);
    const egress = [{ protocol: "all", destinations: ["192.0.2.0/24"] }];
    const narrowed = await rulesOf({ firewall: { egress } });
    for (const rule of ["tcp any", "udp any", "icmp undefined"]) {
      assert.ok(narrowed.includes(`out ${rule} 192.0.2.0/24`), rule);
    }
    assert.ok(narrowed.includes("out udp 51820-51821 0.0.0.0/0"));
  });

  it("splits a rule at 100 ranges, and refuses a firewall of over 500", async () => {
    const graph = await graphFor({ firewall: { ingress: [{ ports: 25, sources: ranges(150) }] } });
    const mail = graph.named("firewall/servers").inputs.rules.filter(({ port }) => port === "25");
    assert.deepEqual(
      mail.map(({ sourceIps }) => sourceIps.length),
      [100, 50],
    );
    const rules = [{ direction: "in", protocol: "tcp", peers: ranges(501) }];
    assert.throws(
      () => firewall({}, { name: "workers", rules }),
      /"workers" has 501 .* limit is 500/,
    );
  });

  it("refuses a firewall of over 50 rules", () => {
    const rules = Array(51).fill({ direction: "in", protocol: "tcp", peers: ranges(1) });
    assert.throws(
      () => firewall({}, { name: "workers", rules }),
      /has 51 rules, and the limit is 50/,
    );
  });

  it("puts the servers behind a load balancer, by their private addresses", async () => {
    const nodes = { peer: { role: "ha", count: 2, location: "fsn1" }, batch: {} };
    const graph = await graphFor({ nodes, apiLoadBalancer: true });
    const { loadBalancerType, networkZone } = graph.all("LoadBalancer")[0].inputs;
    assert.deepEqual([loadBalancerType, networkZone], ["lb11", "eu-central"]);
    const { listenPort, destinationPort } = graph.named("balancer/service").inputs;
    assert.deepEqual([listenPort, destinationPort], [6443, 6443]);
    assert.deepEqual(
      graph
        .all("LoadBalancerTarget")
        .map(({ inputs }) => `${inputs.serverId} ${inputs.usePrivateIp}`)
        .sort(),
      ["10 true", "20 true", "21 true"],
    );
    for (const attachment of ["main/network", "balancer/network"]) {
      assert.ok(waitsFor(graph, graph.named("main/target"), graph.named(attachment)), attachment);
    }
    assert.equal(graph.config("batch").server, "https://203.0.113.9:6443");
  });

  // The trigger is stored in state: a new form of it would replace every machine.
  it("replaces a machine for its place, and not for its size or image", async () => {
    const graph = await graphFor({
      nodes: {
        larger: { serverType: "cx43", image: "debian-13" },
        arm: { serverType: "cax11" },
        moved: { network: "lab" },
      },
    });
    const trigger = (node) => graph.named(`${node}/server`).replacementTrigger;
    assert.equal(trigger("main"), '["project",["nbg1",null,false]]');
    assert.equal(trigger("larger"), trigger("main"));
    assert.equal(new Set(["main", "arm", "moved"].map(trigger)).size, 3);
  });
});
