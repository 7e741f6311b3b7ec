// Clouds that withdraw what they offered, run out of stock, and take their time.
import assert from "node:assert/strict";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { cloudVolume, CloudCluster } from "./support/clouds.mjs";
import { eventually, fails, jsonOf, succeeds } from "./support/cluster.mjs";
import { addOns } from "./support/farm.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import { configMap, listOf } from "./support/workloads.mjs";
import { shell } from "./support/hosts.mjs";

const flavorType = "openstack:compute/flavor:Flavor";

describeSlow("clouds that change", function () {
  this.bail(true);
  let lab, cluster;
  const extras = [];
  const create = async (...args) => extras[extras.push(await lab.clouds.create(...args)) - 1];
  const makeFlavor = () =>
    lab.clouds.create(flavorType, { name: "edited", vcpus: 1, ram: 2048, disk: 20 });
  const labelsOf = async (node) => (await cluster.get("node", node)).metadata.labels;
  const idsOfMachines = async () =>
    Object.values((await cluster.outputs()).nodes).map((it) => it.instanceId);

  /** Asserts that the change is refused before any node is drained or any machine is stopped. */
  async function assertRefused(node, keys, message) {
    const before = cluster.nodes[node];
    cluster.changeNodes({ [node]: keys });
    const { stdout, stderr } = await fails(cluster.up(), [message]);
    assert.doesNotMatch(stdout + stderr, /drain/);
    assert.equal((await cluster.get("node", node)).spec.unschedulable, undefined);
    const states = Object.values(await cluster.cloudResources()).map(
      ({ properties }) => properties.status ?? properties.instanceState,
    );
    assert.deepEqual(
      states.filter((it) => ["off", "stopped"].includes(it)),
      [],
    );
    cluster.changeNodes({ [node]: before });
  }

  before(async () => {
    lab = await sharedLab();
    cluster = new CloudCluster(lab, "shifting");
    await cluster.initProject();
  });

  after(() => Promise.all(extras.map(({ id }) => lab.clouds.remove(id))));

  it("waits for a balancer that takes minutes, and labels each node by its cloud", async () => {
    cluster.flavor = await makeFlavor();
    cluster.configure({
      apiLoadBalancer: true,
      k3s: { config: { disable: addOns } },
      manifests: [{ path: folderWith({ "a.json": JSON.stringify(configMap("note", {})) }) }],
    });
    const onAws = { cloud: "aws", region: "eu-west-2", instanceType: "t3.medium" };
    cluster.changeNodes({
      main: { role: "master", ...onAws },
      spot: { role: "worker", ...onAws, spot: true },
      north: { role: "worker", cloud: "hetzner", location: "nbg1", serverType: "cpx32" },
      west: { role: "worker", cloud: "openstack", flavor: "edited" },
    });
    await create("aws:lab:Registration", { seconds: 200 }, { region: "eu-west-2" });
    await succeeds(cluster.up());
    await cluster.fetchKubeconfig();
    await cluster.get("configmap", "note");

    const keys = [
      "k3span.io/cloud",
      "topology.kubernetes.io/region",
      "topology.kubernetes.io/zone",
      "node.kubernetes.io/instance-type",
    ];
    const expected = {
      main: ["aws", "eu-west-2", "eu-west-2a", "t3.medium"],
      north: ["hetzner", "nbg1", "nbg1", "cpx32"],
      west: ["openstack", "RegionOne", "nova", "edited"],
    };
    for (const [node, values] of Object.entries(expected)) {
      const labels = await labelsOf(node);
      assert.deepEqual(
        keys.map((key) => labels[key]),
        values,
      );
    }
    const machines = await cluster.machines();
    const prefixes = { main: "aws:///eu-west-2a/", north: "hcloud://", west: "openstack:///" };
    for (const [node, prefix] of Object.entries(prefixes))
      assert.equal(
        (await cluster.get("node", node)).spec.providerID,
        prefix + machines[node].instanceId,
      );
    assert.match(await shell(lab, machines.main, "cat /run/flannel/subnet.env"), /MTU=1420/);
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("refuses more rules than a security group takes, before it changes one", async () => {
    const before = await cluster.cloudResources();
    cluster.configure({
      nodeCidrs: Array.from({ length: 25 }, (_, index) => `203.0.113.${index}`),
    });
    await fails(cluster.pulumi("preview"), [/"servers" has \d+ pairs .* the quota is 60/]);
    cluster.configure({ nodeCidrs: undefined });
    assert.deepEqual(await cluster.cloudResources(), before);
  });

  it("tells of machines that are off, and starts them in a repair", async () => {
    const { nodes } = await cluster.outputs();
    cluster.changeNodes({
      plain: { role: "worker", cloud: "aws", region: "eu-west-2", instanceType: "t3.medium" },
    });
    await succeeds(cluster.up());
    nodes.plain = (await cluster.outputs()).nodes.plain;
    const workers = ["north", "plain", "west"];
    for (const name of workers) await lab.clouds.stop(nodes[name].instanceId);

    const { stdout } = await fails(cluster.k3span("status", "--json"), [], {
      code: 3,
      seconds: 300,
    });
    assert.deepEqual(
      workers.map((name) => JSON.parse(stdout).nodes[name].state),
      ["off", "off", "off"],
    );
    const { plan } = await cluster.json("repair", ...workers);
    assert.deepEqual(
      plan.filter(({ action }) => action === "start-machine").map(({ node }) => node),
      workers,
    );
    await eventually(() => cluster.assertReady(["main", "spot", ...workers]));
    const now = (await cluster.outputs()).nodes;
    for (const name of workers) assert.equal(now[name].instanceId, nodes[name].instanceId);
    assert.notEqual(now.plain.host, nodes.plain.host);
    delete cluster.nodes.plain;
    cluster.changeNodes({});
  });

  it("refuses a resize that the cloud would, before it drains", async () => {
    await create("hcloud:lab:Shortage", { serverType: "cpx42", location: "nbg1" });
    await create(
      "aws:lab:Shortage",
      { instanceType: "t3.large", location: "eu-west-2a" },
      { region: "eu-west-2" },
    );
    await succeeds(cluster.up());
    await assertRefused(
      "north",
      { serverType: "cpx42" },
      /cpx42 cannot be had in nbg1 now.*in stock in fsn1/,
    );
    await assertRefused(
      "north",
      { serverType: "cpx22" },
      /disk of 40 GB, and that of node north is 80 GB/,
    );
    await assertRefused(
      "main",
      { instanceType: "t3.large" },
      /t3.large is not offered in eu-west-2a, where node main is/,
    );
  });

  it("leaves a machine alone whose flavour is deleted or made anew, also after a refresh", async () => {
    const machines = await idsOfMachines();
    await cluster.withoutRestarts(async () => {
      await lab.clouds.remove(cluster.flavor.id);
      await succeeds(cluster.up("--refresh"));
      extras.push(await makeFlavor());
      await succeeds(cluster.up("--expect-no-changes"));
      await assertRefused("west", { flavor: "m1.large" }, /the flavour that node west has now/);
    });
    assert.deepEqual(await idsOfMachines(), machines);
  });

  it("gives a spot worker another type on a new machine", async () => {
    const { instanceId } = (await cluster.outputs()).nodes.spot;
    await cluster.kubectl("label", "node", "spot", "set-by=hand");
    cluster.changeNodes({ spot: { instanceType: "t3.small" } });
    const { plan } = await jsonOf(cluster.k3span("up", "--yes", "--json", "--org", "organization"));
    assert.ok(plan.some(({ node, action }) => node === "spot" && action === "replace-machine"));
    assert.notEqual((await cluster.outputs()).nodes.spot.instanceId, instanceId);
    const { metadata, spec } = await cluster.get("node", "spot");
    assert.equal(metadata.labels["node.kubernetes.io/instance-type"], "t3.small");
    assert.equal(metadata.labels["set-by"], "hand");
    assert.ok(spec.providerID.endsWith((await cluster.outputs()).nodes.spot.instanceId));
    assert.deepEqual([spec.unschedulable, spec.taints], [undefined, undefined]);
  });

  it("names the backend and the organization that lack a cluster", async () => {
    const status = (...flags) =>
      cluster.run(["node", join(cluster.checkout, "automation/k3span.js"), "status", ...flags]);
    await fails(status("--cluster", "other", "--org", "organization"), [
      /The backend file:\S+ \(organization organization\) has no cluster named other/,
    ]);
    await fails(status("--cluster", cluster.name, "--org", "acme"), [/organization/]);
  });

  it("refuses a set whose stack's name would be too long for Pulumi Cloud", async () => {
    const folder = folderWith({ "a.json": JSON.stringify(configMap("other", {})) });
    const deploy = [
      "deploy-manifests",
      folder,
      "--name",
      "s".repeat(63),
      "--cluster",
      "c".repeat(40),
    ];
    const script = join(cluster.checkout, "automation/k3span.js");
    await fails(cluster.run(["node", script, ...deploy]), [/100/], { code: 2 });
  });

  it("lets a controller release its balancer before a destroy, and names the volumes that stay", async () => {
    const finalizers = ["service.kubernetes.io/load-balancer-cleanup"];
    const objects = [
      {
        apiVersion: "v1",
        kind: "Service",
        metadata: { name: "shop", finalizers },
        spec: { type: "LoadBalancer", loadBalancerClass: "example.com/own", ports: [{ port: 80 }] },
      },
      cloudVolume("ebs.csi.aws.com", "vol-0123"),
    ];
    await cluster.kubectl(
      "create",
      "-f",
      join(folderWith({ "a.json": listOf(objects) }), "a.json"),
    );
    const patch = (body, ...flags) =>
      cluster.kubectl(
        "patch",
        "service",
        "shop",
        "--type=merge",
        "-p",
        JSON.stringify(body),
        ...flags,
      );
    await patch(
      { status: { loadBalancer: { ingress: [{ hostname: "shop.example" }] } } },
      "--subresource=status",
    );
    const whole = await cluster.cloudResources();
    await fails(cluster.pulumi("destroy", "--yes", "--skip-preview"), [
      /the balancer of Service\/default\/shop\s+vol-0123 of PersistentVolume\/data/,
    ]);
    const machinesOf = (resources) => Object.values(resources).filter(({ host }) => host);
    assert.deepEqual(machinesOf(await cluster.cloudResources()), machinesOf(whole));

    const preview = await cluster.json("destroy", "--dry-run");
    assert.deepEqual(preview.balancers, ["Service/shop"]);

    // The test does the controller's work.
    const destroying = cluster.k3span("destroy", "--yes");
    await eventually(async () =>
      assert.ok((await cluster.get("service", "shop")).metadata.deletionTimestamp),
    );
    await cluster.assertReady(["main", "north", "spot", "west"]);
    await patch({ metadata: { finalizers: [] } });
    await succeeds(destroying);
    assert.match(
      (await destroying).stderr,
      /vol-0123 \(ebs.csi.aws.com\) of PersistentVolume\/data stays in its cloud/,
    );
    assert.deepEqual(await cluster.cloudResources(), {});
  });
});
