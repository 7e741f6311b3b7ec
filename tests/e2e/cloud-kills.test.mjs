// Pulumi's engine is killed when a cloud has made a resource, and has not yet said so.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { finders } from "../../dist/core/clouds/orphans.js";
import { CloudCluster } from "./support/clouds.mjs";
import { fails, jsonOf, succeeds } from "./support/cluster.mjs";
import { start, ways } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

const aws = { region: "eu-west-2", instanceType: "t3.medium", vpc: "new" };

describeSlow("an engine that is killed while a cloud is at work", () => {
  let lab, cluster, twin;
  const add = ["add-node", "--name", "extra", "--role", "worker", "--cloud", "aws"];
  const made = async () => Object.values(await cluster.cloudResources());
  const idsOf = (resources) => resources.map(({ properties }) => properties.id);
  const stored = async () => (await jsonOf(cluster.pulumi("stack", "export"))).deployment;

  /** Gives the resources that the cloud has made by then, of those whose URNs match. */
  async function killWhileMaking(args, pattern) {
    const earlier = idsOf(await made());
    const stalled = async () =>
      (await made()).filter((it) => pattern.test(it.urn) && !earlier.includes(it.properties.id));
    await lab.clouds.obstruct("stall", pattern);
    const running = start(cluster, args);
    while ((await stalled()).length === 0) {
      assert.equal(running.child.exitCode, null, running.stderr);
      await sleep(500);
    }
    // Others of the same depth follow at once.
    await sleep(3000);
    ways["kill -9 of the engine too"](running.pid);
    await running.ended;
    await lab.clouds.obstruct();
    return stalled();
  }

  async function assertAllRecorded() {
    const { resources = [], pending_operations: pending } = await stored();
    const recorded = resources.filter(({ type }) => /^(aws|hcloud|openstack):/.test(type));
    assert.deepEqual(idsOf(await made()).sort(), recorded.map(({ id }) => id).sort());
    assert.equal(pending, undefined);
  }

  before(async () => {
    lab = await sharedLab();
    cluster = new CloudCluster(lab, "cut");
    await cluster.initProject();
    cluster.configure({
      apiLoadBalancer: true,
      clouds: {
        aws,
        hetzner: { location: "nbg1", serverType: "cx22" },
        openstack: { flavor: "m1.small" },
      },
    });
    cluster.changeNodes({
      main: { role: "master", cloud: "aws" },
      north: { role: "worker", cloud: "hetzner" },
      west: { role: "worker", cloud: "openstack" },
    });
    const tags = { Name: "main", Role: "master", ClusterName: "cut" };
    twin = await lab.clouds.create("aws:ec2/eip:Eip", { tags });
  });

  after(() => lab.clouds.obstruct());

  it("leaks nothing of any kind that a first `up` makes", async function () {
    this.timeout("30m");
    const unused = /hcloud:index\/(placementGroup|loadBalancer)|openstack:loadbalancer/;
    let waiting = Object.keys(finders).filter((type) => !unused.test(type));
    while (waiting.length > 0) {
      const left = await killWhileMaking(["up", "--yes"], new RegExp(`(${waiting.join("|")})::`));
      waiting = waiting.filter((type) => !left.some((it) => it.type === type));
    }
    await succeeds(cluster.k3span("up", "--yes"));
    await assertAllRecorded();
    assert.ok(idsOf(await lab.clouds.list()).includes(twin.id));
    await cluster.fetchKubeconfig();
    await cluster.assertReady(["main", "north", "west"]);
    assert.doesNotMatch(await succeeds(cluster.up("--expect-no-changes")), /pending operations/);
  });

  it("leaves one machine after the same add-node", async () => {
    const [lost] = await killWhileMaking(add, /extra\/instance/);
    await fails(cluster.k3span("status"), [/did not finish making .*"extra"/], { seconds: 300 });
    await succeeds(cluster.k3span(...add, "--dry-run"));
    assert.ok(idsOf(await made()).includes(lost.properties.id));

    await succeeds(cluster.k3span(...add));
    await assertAllRecorded();
    await cluster.assertReady(["extra", "main", "north", "west"]);
  });

  it("leaves none after remove-node", async () => {
    await killWhileMaking(add.with(2, "spare"), /spare\/instance/);
    await succeeds(cluster.k3span("remove-node", "spare", "--yes"));
    await assertAllRecorded();
  });

  it("keeps plain pulumi from making a second machine, and names the command that goes on", async () => {
    cluster.changeNodes({ late: { role: "worker", cloud: "aws" } });
    const [lost] = await killWhileMaking(["up", "--yes"], /late\/instance/);
    await succeeds(cluster.pulumi("cancel", "--yes"));
    await fails(cluster.up(), [new RegExp(`left ${lost.properties.id} in its cloud.*"k3span up"`)]);
    assert.equal((await made()).filter(({ urn }) => /late\/instance/.test(urn)).length, 1);

    await succeeds(cluster.k3span("up", "--yes"));
    await assertAllRecorded();
    assert.ok(!idsOf(await made()).includes(lost.properties.id));
  });

  it("leaves nothing after destroy", async () => {
    await killWhileMaking(add.with(2, "last"), /last\/instance/);
    await succeeds(cluster.k3span("destroy", "--yes"));
    assert.deepEqual(await made(), []);
    await assertAllRecorded();
    await lab.clouds.remove(twin.id);
  });
});
