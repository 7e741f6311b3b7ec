// Cloud nodes in a program that has networks, keys and providers of its own.
import assert from "node:assert/strict";
import { mock } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { checkCluster } from "../../../../dist/components/checked-cluster.js";
import { refuseOtherRegion } from "../../../../dist/components/clouds/providers.js";
import { Cluster } from "../../../../dist/components/index.js";
import { useEnvironment } from "../../support/clouds.mjs";
import { graphOf, release } from "../../support/graph.mjs";
import { givenBy, unknown, unknownInput } from "../../support/outputs.mjs";
import { problemsOf } from "../../support/problems.mjs";

const kindOf = (token) => token.split(":").pop();
const answers = {
  getRegion: { region: "eu-west-2" },
  getVpc: { id: "vpc-1", cidrBlock: "172.31.0.0/16", cidrBlockAssociations: [] },
  getSubnets: { ids: ["subnet-a"] },
  getSubnet: {
    id: "subnet-a",
    availabilityZone: "eu-west-2a",
    mapPublicIpOnLaunch: true,
    cidr: "10.9.0.0/24",
  },
  getInstanceTypeOfferings: { locations: ["eu-west-2a"] },
  getAmi: { id: "ami-1" },
  getNetwork: { id: "7", name: "public", subnets: ["s-1"] },
  getFlavor: { id: "flavor-1" },
  getImage: { id: "image-1" },
  getServerType: { disk: 40, locations: [{ name: "nbg1", available: true }] },
};
const addresses = {
  ...{ privateIp: "10.9.0.5", ip: "10.9.0.5", allFixedIps: ["10.9.0.5"] },
  ...{ publicIp: "203.0.113.5", ipv4Address: "203.0.113.5", address: "203.0.113.5" },
  ...{ dnsName: "api.example", ipv4: "203.0.113.9" },
};
const basics = {
  aws: { region: "eu-west-2", instanceType: "t3.medium" },
  openstack: { flavor: "m1.large" },
  hetzner: { location: "nbg1", serverType: "cx23" },
};
const machineKinds = { aws: "Instance", openstack: "Instance", hetzner: "Server" };
const packages = { aws: "aws", openstack: "openstack", hetzner: "hcloud" };

const specOn = (cloud, settings, more) => ({
  k3s: { version: release },
  clouds: { [cloud]: { ...basics[cloud], ...settings } },
  nodes: { main: { role: "master", cloud } },
  ...more,
});

/** `program` gives a Cluster's arguments and options. */
async function graphFor(program, answer = (kind) => answers[kind]) {
  const calls = [];
  const quiet = mock.method(console, "warn", () => {});
  const graph = await graphOf(() => ({ nodes: new Cluster("k3s", ...program()).nodes }), {
    outputs: ({ type }) => (/^(aws|openstack|hcloud):/.test(type) ? { ...addresses, id: "1" } : {}),
    call: ({ token, inputs, provider }) => {
      calls.push({ kind: kindOf(token), inputs, provider });
      return answer(kindOf(token));
    },
  }).finally(() => quiet.mock.restore());
  const first = (kind) => graph.resources.find(({ type }) => kindOf(type) === kind);
  return { ...graph, calls, first, names: graph.resources.map(({ name }) => name).sort() };
}

describe("a cloud's ids as Outputs", () => {
  useEnvironment({
    ...{ AWS_ACCESS_KEY_ID: "an-id", AWS_SECRET_ACCESS_KEY: "a-key", HCLOUD_TOKEN: "a-token" },
    ...{ OS_AUTH_URL: "https://keystone.invalid", OS_PASSWORD: "a-password" },
  });
  const ids = {
    aws: { vpc: "vpc-1", subnetIds: ["subnet-a"], image: "ami-2", keyName: "mine" },
    openstack: {
      network: "lab",
      securityGroups: ["3f2b8c1e-0000-4000-8000-00000000abcd"],
      image: "Debian 12",
    },
    hetzner: { network: "7", firewallIds: [3], image: "debian-12" },
  };
  const settingsOf = (cloud, give) => ({
    ...(cloud === "hetzner" ? {} : { site: "prod" }),
    ...Object.fromEntries(
      Object.entries(ids[cloud]).map(([key, value]) => [key, give(key, value)]),
    ),
  });

  for (const cloud of Object.keys(ids)) {
    it(`on ${cloud} name the same resources whether they are plain, known or unknown`, async () => {
      const graphWith = (give) =>
        graphFor(() => [specOn(cloud, settingsOf(cloud, give), { apiLoadBalancer: true })]);
      const plain = await graphWith((_, value) => value);
      const known = await graphWith(givenBy);
      const early = await graphWith(unknown);
      const machine = machineKinds[cloud];
      assert.deepEqual(known.first(machine).inputs, plain.first(machine).inputs);
      assert.deepEqual(
        known.names.filter((it) => it.startsWith("k3s")),
        plain.names,
      );
      assert.deepEqual(early.names, plain.names);
      // So they are deleted before the network is.
      for (const kind of ["Site", "Machine"])
        assert.deepEqual(known.first(kind).dependsOn.sort(), Object.keys(ids[cloud]).sort());

      assert.match(JSON.stringify(early.first(machine).inputs), new RegExp(unknownInput));
      const sent = JSON.stringify([early.calls, early.resources.map(({ inputs }) => inputs)]);
      assert.doesNotMatch(sent, /unknown-in-preview|(subnet|ami)-0|pulumiUnknown/);
      assert.doesNotMatch(JSON.stringify(early.calls), new RegExp(unknownInput));
    });
  }

  it("need a plain site for a network, and one network for a site", () => {
    for (const [cloud, key] of [
      ["aws", "vpc"],
      ["openstack", "network"],
    ]) {
      const problems = (spec) => problemsOf(() => checkCluster("k3s", spec));
      assert.match(
        problems(specOn(cloud, { [key]: unknown() }))[`clouds.${cloud}.${key}`],
        /such as site: "prod"/,
      );
      const nodes = {
        main: { role: "master", cloud },
        barn: { role: "worker", cloud, [key]: "other" },
      };
      assert.match(
        problems(specOn(cloud, { site: "prod", [key]: "one" }, { nodes }))[`nodes.barn.${key}`],
        /share a site/,
      );
    }
  });

  it("replace the machines of a site that moves to another VPC", async () => {
    const triggerIn = async (vpc) =>
      (await graphFor(() => [specOn("aws", { site: "prod", vpc })])).first("Instance")
        .replacementTrigger;
    assert.notEqual(await triggerIn("vpc-1"), await triggerIn("vpc-2"));
  });

  it("give the cloud no stand-in for a key that is yet to be made", async () => {
    const graph = await graphFor(() => [specOn("aws", {}, { ssh: { key: unknown() } })]);
    assert.equal(graph.first("KeyPair").inputs.publicKey, unknownInput);
  });
});

describe("the caller's providers", () => {
  useEnvironment({ HCLOUD_TOKEN: "", OS_AUTH_URL: "", OS_CLOUD: "" });
  const providerOf = (cloud) => new pulumi.ProviderResource(packages[cloud], "mine", {});
  const providers = (graph) =>
    graph.resources
      .filter(({ type }) => type.startsWith("pulumi:providers:"))
      .map(({ name }) => name);
  const network = { aws: { subnetIds: ["subnet-a"] }, openstack: {}, hetzner: { network: "7" } };

  for (const cloud of Object.keys(packages)) {
    it(`on ${cloud} make every machine and answer every lookup, with no login in the environment`, async () => {
      const graph = await graphFor(() => [
        specOn(cloud, network[cloud]),
        { providers: [providerOf(cloud)] },
      ]);
      assert.deepEqual(providers(graph), ["mine"]);
      assert.notDeepEqual(graph.calls, []);
      for (const { provider } of graph.calls) assert.match(provider, /::mine::/);
      assert.ok(graph.first(machineKinds[cloud]));
    });

    it(`on ${cloud} are previewed with before their own settings are known`, async () => {
      const program = () => [
        specOn(cloud, network[cloud], { apiLoadBalancer: true }),
        { provider: providerOf(cloud) },
      ];
      // The engine answers the lookups of such a provider with nothing.
      const graph = await graphFor(program, () => ({}));
      assert.ok(graph.first(machineKinds[cloud]));
    });
  }

  it("may be a parent's", async () => {
    const graph = await graphFor(() => {
      const parent = new pulumi.ComponentResource(
        "test:index:Team",
        "team",
        {},
        { providers: [providerOf("hetzner")] },
      );
      return [specOn("hetzner"), { parent }];
    });
    assert.deepEqual(providers(graph), ["mine"]);
  });

  it("are not for nodes that name a login of their own", async () => {
    process.env.AWS_CONFIG_FILE = new URL(import.meta.url).pathname;
    const graph = await graphFor(() => [
      specOn("aws", { ...network.aws, profile: "farm" }),
      { providers: [providerOf("aws")] },
    ]).finally(() => delete process.env.AWS_CONFIG_FILE);
    assert.deepEqual(providers(graph), ["mine", "k3s-aws-eu-west-2"]);
  });

  it("must be for the nodes' region", () => {
    assert.throws(
      () => refuseOtherRegion("aws", "eu-west-2", "us-east-1"),
      /is eu-west-2.* is for us-east-1/,
    );
  });
});
