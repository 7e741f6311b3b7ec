// Clouds that withdraw what they offered, run out of stock, and take their time.
import assert from "node:assert/strict";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { CloudCluster } from "./support/clouds.mjs";
import { eventually, fails, succeeds } from "./support/cluster.mjs";
import { addOns } from "./support/farm.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";
import { configMap, listOf } from "./support/workloads.mjs";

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
    await succeeds(cluster.up("--expect-no-changes"));
  });

  it("refuses a resize that the cloud would, before it drains", async () => {
    await create("hcloud:lab:Shortage", { serverType: "cpx42", location: "nbg1" });
    await create(
      "aws:lab:Shortage",
      { instanceType: "t3.large", location: "eu-west-2a" },
      { region: "eu-west-2" },
    );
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
    cluster.changeNodes({ spot: { instanceType: "t3.small" } });
    const { plan } = JSON.parse(
      await succeeds(cluster.k3span("up", "--yes", "--json", "--org", "organization")),
    );
    assert.ok(plan.some(({ node, action }) => node === "spot" && action === "replace-machine"));
    assert.notEqual((await cluster.outputs()).nodes.spot.instanceId, instanceId);
    assert.equal((await labelsOf("spot"))["node.kubernetes.io/instance-type"], "t3.small");
  });

  it("names the backend and the organization that lack a cluster", async () => {
    const status = (...flags) =>
      cluster.run(["node", join(cluster.checkout, "automation/k3span.js"), "status", ...flags]);
    await fails(status("--cluster", "other", "--org", "organization"), [
      /The backend file:\S+ \(organization organization\) has no cluster named other/,
    ]);
    await fails(status("--cluster", cluster.name, "--org", "acme"), [/organization/]);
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
      {
        apiVersion: "v1",
        kind: "PersistentVolume",
        metadata: { name: "data" },
        spec: {
          accessModes: ["ReadWriteOnce"],
          capacity: { storage: "1Gi" },
          csi: { driver: "ebs.csi.aws.com", volumeHandle: "vol-0123" },
        },
      },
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
    const preview = JSON.parse(await succeeds(cluster.k3span("destroy", "--dry-run", "--json")));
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
