import assert from "node:assert/strict";
import { parse } from "yaml";
import { devNull } from "node:os";
import {
  graphsOf,
  hostNumber,
  itKeepsTheContractOfASite,
  useEnvironment,
  waitsFor,
} from "../../support/clouds.mjs";

const uuid = "3f2b8c1e-0000-4000-8000-00000000abcd";
const subnets = { "s-1": "10.9.0.0/24", "s-2": "10.82.0.0/24", "s-6": "2001:db8::/64" };

function only(wanted, answer) {
  if (!wanted) throw new Error("Your query returned no results.");
  return answer;
}

const fake = {
  lookups: {
    getKeypair: ({ name }) => ({ id: name }),
    getNetwork: ({ external, name = "public" }) =>
      external ? { id: `${name}-id`, name } : { id: "lab-id", subnets: Object.keys(subnets) },
    getSubnet: ({ subnetId }) => ({ id: subnetId, cidr: subnets[subnetId] }),
    getFlavor: ({ name, flavorId }) =>
      only(flavorId ?? name.startsWith("m1."), { id: flavorId ?? `${name}-id` }),
    getImage: ({ name, nameRegex }) =>
      only(nameRegex ?? name.includes(" "), { id: `${name ?? "loose"}-id` }),
    getSecGroup: ({ name }) => ({ id: `${name}-id` }),
  },
  outputs: {
    Port: ({ name }) => ({ allFixedIps: ["2001:db8::1", `10.82.0.${hostNumber(name)}`] }),
    FloatingIp: ({ name }) => ({ address: `203.0.113.${hostNumber(name)}` }),
    LoadBalancer: () => ({ vipAddress: "10.82.0.9", vipPortId: "vip-port" }),
  },
};

const graphFor = graphsOf("openstack", { flavor: "m1.large" }, fake);
const rulesOf = (graph, direction) =>
  graph
    .all("SecGroupRule")
    .map(({ inputs }) => inputs)
    .filter((rule) => rule.direction === direction);
const balanced = {
  nodes: { peer: { role: "ha", count: 2 }, batch: {} },
  apiLoadBalancer: true,
  adminCidrs: ["192.0.2.7/32", "2001:db8::/32"],
  nodeCidrs: ["203.0.113.0/24"],
};

describe("OpenStackSite", () => {
  useEnvironment({
    OS_AUTH_URL: "https://keystone.invalid",
    OS_PASSWORD: "a-secret-password",
    OS_CLIENT_CONFIG_FILE: devNull,
  });

  itKeepsTheContractOfASite(graphFor, {
    usersPart: (userData) => parse(userData)[0].content,
    machine: "instance",
    tags: "metadata",
    inbound: (graph) =>
      rulesOf(graph, "ingress").map((rule) => ({
        protocol: rule.protocol ?? "all",
        from: rule.portRangeMin,
        to: rule.portRangeMax,
        ranges: [rule.remoteIpPrefix ?? "0.0.0.0/0"],
      })),
  });

  it("leaves a running machine alone when its flavour and its image have been withdrawn", async () => {
    const { memory } = (await graphFor()).outputs;
    const gone = () => only(false);
    const graph = await graphFor({ memory }, { getFlavor: gone, getImage: gone });
    for (const key of ["flavorId", "imageId"])
      assert.ok(graph.named("main/instance").ignoreChanges.includes(key));
    assert.deepEqual(graph.asked("getNetwork"), [{ external: true, networkId: "public-id" }]);
  });

  it("makes Ubuntu machines with floating addresses, and spreads only the servers", async () => {
    const graph = await graphFor({ nodes: { batch: {} } });
    const { inputs, ignoreChanges } = graph.named("main/instance");
    const { name, userData, ...rest } = inputs;
    assert.match(parse(userData).ssh_authorized_keys[0], /^ssh-ed25519 /);
    assert.match(name, /^k3s-main-[0-9a-f]{8}$/);
    assert.deepEqual(rest, {
      flavorId: "m1.large-id",
      imageId: "loose-id",
      networks: [{ port: "k3s-main/port-id" }],
      schedulerHints: [{ group: `${graph.named("/spread").name}-id` }],
      metadata: { Name: "main", Role: "master", ClusterName: "k3s" },
    });
    assert.deepEqual(ignoreChanges.slice(0, 4), ["imageId", "blockDevices", "keyPair", "userData"]);
    assert.deepEqual(graph.named("/spread").inputs.policies, ["soft-anti-affinity"]);
    assert.equal(graph.named("batch/instance").inputs.schedulerHints, undefined);
    assert.equal(graph.asked("getImage").at(-1).visibility, "public");
    assert.equal(graph.asked("getFlavor").length, 1);
    assert.equal(graph.named("main/address").inputs.pool, "public");
    assert.equal(graph.login("main"), "ubuntu@203.0.113.10");
    assert.equal(graph.config("main")["node-ip"], "10.82.0.10");
    assert.doesNotMatch(JSON.stringify(graph.resources), /a-secret-password/);
  });

  it("makes a routed network, and boots and logs in only once the way is open", async () => {
    const settings = { floatingIpPool: "ext", dnsServers: ["192.0.2.53"] };
    const graph = await graphFor({ settings });
    assert.equal(graph.named("/router").inputs.externalNetworkId, "ext-id");
    assert.deepEqual(graph.named("/subnet").inputs.dnsNameservers, ["192.0.2.53"]);
    assert.equal(graph.named("main/address").inputs.pool, "ext");
    const machine = graph.named("main/instance");
    for (const needed of [graph.named("router/interface"), ...graph.all("SecGroupRule")]) {
      assert.ok(waitsFor(graph, machine, needed), needed.name);
    }
    for (const needed of [machine, graph.named("main/address-association")]) {
      assert.ok(waitsFor(graph, graph.named("main/host"), needed), needed.name);
    }
  });

  it("takes flavours, images and networks by name or id, and a cloud from clouds.yaml", async () => {
    const graph = await graphFor({
      nodes: {
        main: { network: "lab", image: "Rocky Linux 9" },
        batch: { network: uuid, image: uuid, flavor: 42, cloudName: "far", region: "Two" },
      },
    });
    const chosen = (node) => {
      const { flavorId, imageId } = graph.named(`${node}/instance`).inputs;
      return [flavorId, imageId];
    };
    assert.deepEqual(chosen("main"), ["m1.large-id", "Rocky Linux 9-id"]);
    assert.deepEqual(chosen("batch"), ["42", uuid]);
    assert.deepEqual(
      graph.asked("getNetwork").filter(({ external }) => !external),
      [{ name: "lab" }, { networkId: uuid }],
    );
    const { cloud, region } = graph.ofType("pulumi:providers:openstack")[1].inputs;
    assert.deepEqual([cloud, region], ["far", "Two"]);
    assert.match(graph.login("main"), /^rocky@/);
  });

  it("boots from a volume that goes with its machine", async () => {
    const options = { zone: "az2", configDrive: true, cloudInit: "#!/bin/sh" };
    const graph = await graphFor({
      nodes: {
        main: { diskSize: 80, volumeType: "ssd", ...options },
        batch: { bootFromVolume: "true" },
      },
    });
    const { inputs } = graph.named("main/instance");
    assert.equal(inputs.imageId, undefined);
    assert.deepEqual(inputs.blockDevices, [
      {
        sourceType: "image",
        uuid: "loose-id",
        destinationType: "volume",
        volumeSize: 80,
        volumeType: "ssd",
        bootIndex: 0,
        deleteOnTermination: true,
      },
    ]);
    const { availabilityZone: zone, configDrive, userData } = inputs;
    const cloudInit = parse(userData)[0].content;
    assert.deepEqual({ zone, configDrive, cloudInit }, options);
    assert.equal(graph.named("batch/instance").inputs.blockDevices[0].volumeSize, 30);
  });

  it("uses an existing network, group, key and floating address as they are, or no address", async () => {
    const graph = await graphFor({
      settings: { network: "lab", securityGroups: ["web", uuid], keyName: "mine" },
      nodes: {
        main: { floatingIp: "198.51.100.5" },
        peer: { floatingIp: uuid },
        batch: { floatingIp: false },
      },
    });
    const kinds = ["Network", "Router", "SecGroup", "SecGroupRule", "Keypair", "FloatingIp"];
    assert.deepEqual(kinds.flatMap(graph.all), []);
    assert.deepEqual(graph.named("main/port").inputs.securityGroupIds, ["web-id", uuid]);
    assert.equal(graph.named("main/instance").inputs.keyPair, "mine");
    assert.deepEqual(
      graph
        .all("FloatingIpAssociate")
        .map(({ inputs }) => inputs.floatingIp)
        .sort(),
      ["198.51.100.5", "203.0.113.20"],
    );
    assert.equal(graph.login("batch"), "ubuntu@10.82.0.30");
  });

  it("writes a rule for each range, and keeps the metadata service within narrowed egress", async () => {
    const spec = { settings: { network: "lab" }, adminCidrs: ["2001:db8::/32"] };
    const peers = (graph, direction, port) =>
      rulesOf(graph, direction)
        .filter(({ portRangeMin }) => portRangeMin === port)
        .map(({ ethertype, remoteIpPrefix }) => `${ethertype} ${remoteIpPrefix}`)
        .sort();
    const open = await graphFor(spec);
    assert.deepEqual(peers(open, "ingress", 2379), ["IPv4 10.82.0.0/24", "IPv4 10.9.0.0/24"]);
    assert.deepEqual(peers(open, "ingress", 22), ["IPv6 2001:db8::/32"]);
    assert.equal(rulesOf(open, "egress").length, 1);
    assert.ok(open.resources.every(({ name }) => !name.includes("::")));

    const narrowed = await graphFor({ ...spec, firewall: { egress: [{ ports: 25 }] } });
    assert.equal(narrowed.all("SecGroup")[0].inputs.deleteDefaultRules, true);
    assert.deepEqual(peers(narrowed, "egress", 80), ["IPv4 169.254.169.254/32"]);
  });

  it("puts the servers behind Octavia, which enforces the ranges and keeps watches open", async () => {
    const graph = await graphFor({ ...balanced, settings: { network: "lab" } });
    const listener = graph.named("balancer/listener").inputs;
    assert.deepEqual(listener.allowedCidrs, [
      "10.82.0.0/24",
      "10.9.0.0/24",
      "192.0.2.7/32",
      "203.0.113.0/24",
    ]);
    assert.deepEqual([listener.timeoutClientData, listener.timeoutMemberData], [3600000, 3600000]);
    assert.equal(graph.named("balancer/pool").inputs.lbMethod, "ROUND_ROBIN");
    assert.equal(graph.named("balancer/address").inputs.portId, "vip-port");
    assert.deepEqual(
      graph
        .all("Member")
        .map(({ inputs }) => `${inputs.address} ${inputs.subnetId}`)
        .sort(),
      ["10.82.0.10 s-2", "10.82.0.20 s-2", "10.82.0.21 s-2"],
    );
    assert.equal(graph.config("batch").server, "https://203.0.113.9:6443");
  });

  it("asks OVN only for what it has, and keeps private servers' balancer private", async () => {
    const settings = { loadBalancerProvider: "ovn", floatingIp: false };
    const graph = await graphFor({ ...balanced, settings });
    const { allowedCidrs, timeoutClientData } = graph.named("balancer/listener").inputs;
    assert.deepEqual([allowedCidrs, timeoutClientData], [undefined, undefined]);
    assert.equal(graph.named("balancer/pool").inputs.lbMethod, "SOURCE_IP_PORT");
    assert.equal(graph.outputs.apiEndpoint, "https://10.82.0.9:6443");
  });

  // The trigger is stored in state: a new form of it would replace every machine.
  it("replaces a machine for its place, and not for its size or image", async () => {
    const graph = await graphFor({
      nodes: {
        larger: { flavor: "m1.xlarge", image: "Debian 13" },
        volume: { diskSize: 40 },
        moved: { region: "Two" },
      },
    });
    const trigger = (node) => graph.named(`${node}/instance`).replacementTrigger;
    assert.equal(trigger("main"), '["default",[null,false]]');
    assert.equal(trigger("larger"), trigger("main"));
    assert.equal(new Set(["main", "volume", "moved"].map(trigger)).size, 3);
  });
});
