import assert from "node:assert/strict";
import { devNull } from "node:os";
import { parse } from "yaml";
import { Lookups } from "../../../../dist/components/clouds/lookups.js";
import { subnetFor, usableSubnets } from "../../../../dist/components/clouds/aws/subnets.js";
import {
  graphsOf,
  hostNumber,
  itKeepsTheContractOfASite,
  useEnvironment,
  waitsFor,
} from "../../support/clouds.mjs";
import { graphOf } from "../../support/graph.mjs";

const zones = ["eu-west-2a", "eu-west-2b", "eu-west-2c"];
const subnets = {
  "subnet-c": ["eu-west-2c", true],
  "subnet-a": ["eu-west-2a", true],
  "subnet-a2": ["eu-west-2a", true],
  "subnet-b": ["eu-west-2b", true],
  "subnet-d": ["eu-west-2b", false],
  "subnet-e": ["eu-west-2-man-1a", true],
};

const fake = {
  lookups: {
    getVpc: () => ({
      id: "vpc-1",
      cidrBlock: "172.31.0.0/16",
      cidrBlockAssociations: [
        { cidrBlock: "172.31.0.0/16", state: "associated" },
        { cidrBlock: "100.64.0.0/16", state: "associated" },
        { cidrBlock: "100.65.0.0/16", state: "disassociated" },
      ],
    }),
    getSubnets: () => ({ ids: Object.keys(subnets) }),
    getSubnet: ({ id }) => ({
      id,
      availabilityZone: subnets[id][0],
      mapPublicIpOnLaunch: subnets[id][1],
    }),
    getAvailabilityZones: () => ({ names: zones }),
    getInstanceTypeOfferings: () => ({ locations: [...zones, "eu-west-2-man-1a"] }),
    getAmi: () => ({ id: "ami-1" }),
  },
  outputs: {
    Instance: ({ name, inputs }) => ({
      availabilityZone: "eu-west-2a",
      privateIp: `172.31.0.${hostNumber(name)}`,
      publicIp: inputs.associatePublicIpAddress ? `198.51.100.${hostNumber(name)}` : "",
    }),
    Eip: ({ name }) => ({ publicIp: `203.0.113.${hostNumber(name)}`, allocationId: name }),
    Vpc: () => ({ mainRouteTableId: "rtb-1" }),
    LoadBalancer: () => ({ dnsName: "api.example.com", arn: "balancer-arn" }),
    TargetGroup: () => ({ arn: "group-arn" }),
  },
};

const graphFor = graphsOf("aws", { region: "eu-west-2", instanceType: "t3.medium" }, fake);
const threeServers = { peer: { role: "ha", count: 2 } };
const vpcRanges = ["172.31.0.0/16", "100.64.0.0/16"];

describe("AwsSite", () => {
  useEnvironment({
    AWS_ACCESS_KEY_ID: "an-id",
    AWS_SECRET_ACCESS_KEY: "a-secret-key",
    AWS_CONFIG_FILE: devNull,
  });

  it("registers a node with what the EBS driver reads, and an MTU that the internet carries", async () => {
    const labels = { "topology.kubernetes.io/region": "uk" };
    const service = async (spec) => (await graphFor(spec)).data("k3s-main/service");
    const { config, mtu } = await service({ nodes: { main: { labels } } });
    assert.deepEqual(parse(config)["kubelet-arg"], [
      "provider-id=aws:///eu-west-2a/k3s-main/instance-id",
    ]);
    assert.deepEqual(parse(config)["node-label"].slice(1), [
      "k3span.io/cloud=aws",
      "topology.kubernetes.io/zone=eu-west-2a",
      "node.kubernetes.io/instance-type=t3.medium",
      "beta.kubernetes.io/instance-type=t3.medium",
    ]);
    assert.deepEqual([mtu, (await service({ reach: "private" })).mtu], ["1500", undefined]);
  });

  it("gives no security group a name that AWS keeps for ids", async () => {
    const graph = await graphFor({ clusterName: "sg-prod" });
    assert.match(graph.named("firewall/servers").inputs.name, /^sgprod-servers-/);
  });

  it("asks for the quota only for a group of over 60 rules, and goes by it", async () => {
    assert.deepEqual((await graphFor()).asked("getServiceQuota"), []);
    const nodeCidrs = Array.from({ length: 25 }, (_, index) => `203.0.113.${index}/32`);
    const graph = await graphFor({ nodeCidrs }, { getServiceQuota: () => ({ value: 200 }) });
    assert.equal(graph.asked("getServiceQuota").length, 1);
  });

  it("labels a node by its cloud, under its own labels", async () => {
    const graph = await graphFor({
      nodes: { main: { labels: { "topology.kubernetes.io/region": "uk" } } },
    });
    assert.equal(
      graph.data("k3s-roster").wanted.split("@")[1],
      "beta.kubernetes.io/instance-type=t3.medium,k3span.io/cloud=aws,node.kubernetes.io/instance-type=t3.medium," +
        "topology.kubernetes.io/region=uk,topology.kubernetes.io/zone=eu-west-2a;",
    );
  });

  itKeepsTheContractOfASite(graphFor, {
    machine: "instance",
    tags: "tags",
    inbound: (graph) =>
      graph
        .all("SecurityGroup")
        .flatMap(({ inputs }) => inputs.ingress)
        .map(({ protocol, fromPort, toPort, cidrBlocks, ipv6CidrBlocks }) => ({
          ...(protocol === "-1" ? { protocol: "all" } : { protocol, from: fromPort, to: toPort }),
          ranges: [...cidrBlocks, ...ipv6CidrBlocks],
        })),
  });

  it("makes a hardened Ubuntu machine in the default VPC", async () => {
    const graph = await graphFor({ tags: { Team: "ops" } });
    const { inputs, ignoreChanges } = graph.named("main/instance");
    const tags = { Name: "main", Role: "master", ClusterName: "k3s", Team: "ops" };
    assert.deepEqual(inputs, {
      ami: "ami-1",
      instanceType: "t3.medium",
      subnetId: "subnet-a",
      associatePublicIpAddress: true,
      vpcSecurityGroupIds: [`${graph.named("firewall/servers").name}-id`],
      keyName: graph.named("key/generated").inputs.keyName,
      metadataOptions: {
        httpEndpoint: "enabled",
        httpTokens: "required",
        httpPutResponseHopLimit: 1,
      },
      rootBlockDevice: {
        volumeType: "gp3",
        volumeSize: 30,
        encrypted: true,
        deleteOnTermination: true,
        tags,
      },
      tags: { ...tags, K3spanName: inputs.tags.K3spanName },
    });
    assert.match(inputs.tags.K3spanName, /^k3s-main-[0-9a-f]{8}$/);
    assert.deepEqual(ignoreChanges.slice(0, 3), ["ami", "keyName", "userData"]);
    assert.deepEqual(graph.asked("getVpc"), [{ default: true }]);
    assert.match(graph.named("key/generated").inputs.publicKey, /^ssh-ed25519 /);
    assert.doesNotMatch(JSON.stringify(graph.resources), /a-secret-key/);
  });

  it("gives servers an Elastic IP, and workers none", async () => {
    const graph = await graphFor({ nodes: { batch: {} } });
    assert.equal(graph.all("Eip").length, 1);
    assert.equal(graph.login("main"), "ubuntu@203.0.113.10");
    assert.equal(graph.login("batch"), "ubuntu@198.51.100.30");
    assert.ok(waitsFor(graph, graph.named("main/host"), graph.named("main/address-association")));
  });

  it("spreads servers over the zones that offer their type, and asks each question once", async () => {
    const placed = (graph) =>
      ["main", "peer-0", "peer-1"].map((it) => graph.named(`${it}/instance`).inputs.subnetId);
    const graph = await graphFor({ nodes: threeServers });
    assert.deepEqual(placed(graph), ["subnet-a", "subnet-b", "subnet-c"]);
    for (const kind of ["getVpc", "getSubnets", "getAmi", "getInstanceTypeOfferings"]) {
      assert.equal(graph.asked(kind).length, 1, kind);
    }
    const getInstanceTypeOfferings = () => ({ locations: zones.slice(1) });
    const fewer = await graphFor({ nodes: threeServers }, { getInstanceTypeOfferings });
    assert.deepEqual(placed(fewer), ["subnet-b", "subnet-c", "subnet-b"]);
  });

  it("passes on a node's options", async () => {
    const cloudInit = '#!/bin/sh\necho "$HOME" ü';
    const options = { spot: true, diskSize: "80", instanceProfile: "ecr", metadataHopLimit: 2 };
    const graph = await graphFor({
      nodes: { batch: { ...options, cloudInit, zone: "eu-west-2c" } },
    });
    const { inputs } = graph.named("batch/instance");
    assert.deepEqual(inputs.instanceMarketOptions, { marketType: "spot" });
    assert.equal(inputs.rootBlockDevice.volumeSize, 80);
    assert.equal(inputs.iamInstanceProfile, "ecr");
    assert.equal(inputs.metadataOptions.httpPutResponseHopLimit, 2);
    assert.equal(inputs.userData, cloudInit);
    assert.equal(inputs.subnetId, "subnet-c");
  });

  it("looks an image up in its publisher's account, for the type's architecture", async () => {
    const graph = await graphFor({
      nodes: {
        main: { image: "debian-12", instanceType: "t4g.small" },
        arch: { image: { owner: 47457786197, name: "arch-linux-std-*" } },
        fixed: { image: "ami-0abc", ssh: { user: "me" } },
      },
    });
    const asked = graph
      .asked("getAmi")
      .map(({ owners, filters }) => [...owners, ...filters.map((it) => it.values[0])]);
    assert.deepEqual(asked.sort(), [
      ["047457786197", "arch-linux-std-*", "x86_64", "available"],
      ["136693071363", "debian-12-arm64-*", "arm64", "available"],
    ]);
    assert.equal(graph.named("fixed/instance").inputs.ami, "ami-0abc");
    const users = ["main", "arch", "fixed"].map((node) => graph.login(node).split("@")[0]);
    assert.deepEqual(users, ["admin", "arch", "me"]);
  });

  it("has a provider for each region, and GovCloud's publisher there", async () => {
    const graph = await graphFor({ nodes: { gov: { region: "us-gov-west-1", profile: "gov" } } });
    assert.deepEqual(
      graph.ofType("pulumi:providers:aws").map(({ inputs }) => [inputs.region, inputs.profile]),
      [
        ["eu-west-2", undefined],
        ["us-gov-west-1", "gov"],
      ],
    );
    const owners = graph.asked("getAmi").flatMap((it) => it.owners);
    assert.deepEqual(owners.sort(), ["099720109477", "513442679011"]);
  });

  it("makes nothing shared when all of it exists, and no public address when told so", async () => {
    const settings = { vpc: "lab", securityGroupIds: ["sg-1"], keyName: "mine", publicIp: false };
    const graph = await graphFor({ settings, reach: "private" });
    const made = graph.resources.filter(({ type }) => type.startsWith("aws:"));
    assert.deepEqual(made, [graph.named("main/instance")]);
    const { vpcSecurityGroupIds, keyName, subnetId } = made[0].inputs;
    assert.deepEqual([vpcSecurityGroupIds, keyName, subnetId], [["sg-1"], "mine", "subnet-d"]);
    assert.deepEqual(graph.asked("getVpc"), [{ tags: { Name: "lab" } }]);
    assert.equal(graph.login("main"), "ubuntu@172.31.0.10");
  });

  it("takes a VPC and subnets by id", async () => {
    const graph = await graphFor({ settings: { vpc: "vpc-1", subnetIds: ["subnet-a2"] } });
    assert.deepEqual(graph.asked("getVpc"), [{ id: "vpc-1" }]);
    assert.equal(graph.named("main/instance").inputs.subnetId, "subnet-a2");
  });

  it("makes a VPC with a subnet in each zone, whose gateway outlasts the machines", async () => {
    const graph = await graphFor({ settings: { vpc: "new" } });
    assert.deepEqual(
      graph.all("Subnet").map(({ inputs }) => `${inputs.availabilityZone} ${inputs.cidrBlock}`),
      ["eu-west-2a 10.80.0.0/20", "eu-west-2b 10.80.16.0/20", "eu-west-2c 10.80.32.0/20"],
    );
    assert.equal(graph.named("/route").inputs.routeTableId, "rtb-1");
    assert.ok(waitsFor(graph, graph.named("main/instance"), graph.named("/gateway")));
    assert.ok(waitsFor(graph, graph.named("main/instance"), graph.named("subnet/eu-west-2a")));
    assert.deepEqual(graph.asked("getVpc"), []);
  });

  it("writes the firewall with the VPC's ranges, each once", async () => {
    const adminCidrs = ["172.31.0.0/16", "2001:db8::/32"];
    const graph = await graphFor({ adminCidrs, reach: "private" });
    const { ingress, egress } = graph.named("firewall/servers").inputs;
    const rule = (port) => ingress.find(({ fromPort }) => fromPort === port);
    assert.deepEqual(rule(2379), {
      ...{ protocol: "tcp", fromPort: 2379, toPort: 2380 },
      ...{ cidrBlocks: vpcRanges, ipv6CidrBlocks: [] },
    });
    assert.deepEqual(rule(6443).cidrBlocks, vpcRanges);
    assert.deepEqual(rule(6443).ipv6CidrBlocks, ["2001:db8::/32"]);
    assert.deepEqual(egress, [
      { protocol: "-1", fromPort: 0, toPort: 0, cidrBlocks: ["0.0.0.0/0"], ipv6CidrBlocks: [] },
    ]);
  });

  it("keeps to its subnet in a zone when the VPC gains one", async () => {
    const scope = { lookups: new Lookups("AWS", undefined, {}) };
    const chosen = async (...ids) => {
      const inZone = ids.map((id) => ({ id, zone: zones[0], isPublic: true }));
      return (await usableSubnets(scope, { subnets: inZone }, {})).map(({ id }) => id);
    };
    assert.deepEqual(await chosen("subnet-b"), ["subnet-b"]);
    assert.deepEqual(await chosen("subnet-a", "subnet-b"), ["subnet-b"]);
    assert.deepEqual(await chosen("subnet-a", "subnet-c"), ["subnet-a"]);
  });

  it("warns of an instance profile that a machine keeps against the spec", async () => {
    const Instance = (it) => ({ ...fake.outputs.Instance(it), iamInstanceProfile: "ecr" });
    const settings = { region: "eu-west-2", instanceType: "t3.medium" };
    const withProfile = graphsOf("aws", settings, {
      ...fake,
      outputs: { ...fake.outputs, Instance },
    });
    const kept = /node main keeps the instance profile ecr/;
    assert.match((await withProfile()).warnings, kept);
    assert.doesNotMatch(
      (await withProfile({ settings: { instanceProfile: "ecr" } })).warnings,
      kept,
    );
  });

  it("puts the servers behind a Network Load Balancer that enforces the ranges", async () => {
    const graph = await graphFor({
      nodes: { ...threeServers, batch: {} },
      apiLoadBalancer: true,
      adminCidrs: ["192.0.2.7/32"],
      nodeCidrs: ["198.51.100.0/24"],
    });
    const { inputs } = graph.all("LoadBalancer")[0];
    const firewall = graph.named("firewall/balancer");
    assert.match(inputs.name, /^[a-z0-9-]{1,32}$/);
    assert.deepEqual(inputs.subnets, ["subnet-a", "subnet-b", "subnet-c"]);
    assert.deepEqual(inputs.securityGroups, [`${firewall.name}-id`]);
    assert.deepEqual([inputs.internal, inputs.enableCrossZoneLoadBalancing], [false, true]);
    assert.deepEqual(
      firewall.inputs.ingress.map((it) => [it.fromPort, ...it.cidrBlocks]),
      [[6443, ...vpcRanges, "192.0.2.7/32", "198.51.100.0/24"]],
    );
    assert.equal(graph.all("TargetGroup")[0].inputs.preserveClientIp, "false");
    assert.deepEqual(
      graph
        .all("TargetGroupAttachment")
        .map((it) => it.inputs.targetId)
        .sort(),
      ["main", "peer-0", "peer-1"].map((node) => `k3s-${node}/instance-id`),
    );
    assert.equal(graph.config("batch").server, "https://api.example.com:6443");
  });

  // The trigger is stored in state: a new form of it would replace every machine.
  it("replaces a machine for its place, and not for its size or image", async () => {
    const graph = await graphFor({
      nodes: {
        larger: { instanceType: "m7i.large", image: "rocky-9", diskSize: 99 },
        arm: { instanceType: "t4g.small" },
        moved: { vpc: "lab" },
      },
    });
    const trigger = (node) => graph.named(`${node}/instance`).replacementTrigger;
    assert.equal(trigger("main"), '["eu-west-2",["x86_64",null,null,true,false]]');
    assert.equal(trigger("larger"), trigger("main"));
    assert.equal(new Set(["main", "arm", "moved"].map(trigger)).size, 3);
  });

  it("says why no subnet will do", async () => {
    const vpc = { subnets: Promise.resolve([{ id: "subnet-a", zone: zones[0], isPublic: true }]) };
    const failure = async (settings) => {
      const request = {
        name: "batch",
        slot: 0,
        settings: { instanceType: "p5.48xlarge", ...settings },
      };
      let message;
      await graphOf(
        async () => {
          const scope = { lookups: new Lookups("AWS eu-west-2") };
          await subnetFor(scope, vpc, request).catch((error) => (message = error.message));
        },
        { call: () => ({ locations: [zones[1]] }) },
      );
      return message;
    };
    assert.match(
      await failure({}),
      /^AWS eu-west-2: cannot find a subnet for batch. p5.48xlarge is offered in eu-west-2b, and the subnets are in eu-west-2a/,
    );
    assert.match(
      await failure({ subnetIds: ["subnet-f"] }),
      /subnet-f in the VPC. Check subnetIds/,
    );
    assert.match(await failure({ publicIp: false }), /withholds public addresses.*subnetIds/);
  });
});
