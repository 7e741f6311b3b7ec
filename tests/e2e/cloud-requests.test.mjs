// add-node and remove-node where a node is a machine that could leak.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { interrupt } from "./support/interrupt.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("requests for machines on a cloud", () => {
  let lab, cluster, worker;
  const flat = { cloud: "aws", instance_type: "t3.medium" };
  const instances = async () =>
    (await lab.clouds.list())
      .filter(({ type }) => type === "aws:ec2/instance:Instance")
      .map(({ properties }) => properties.id);
  const addFlat = (node) => {
    const file = join(cluster.dir, "node.json");
    writeFileSync(file, JSON.stringify({ ...flat, ...node }));
    return ["add-node", file, "--json"];
  };

  before(async () => {
    lab = await sharedLab();
    cluster = new TestCluster(lab, "fleet", { ownBackend: false });
    Object.assign(cluster.env, {
      TF_VAR_aws_region: "eu-west-2",
      TF_VAR_aws_access_key: lab.clouds.credentials.AWS_ACCESS_KEY_ID,
      TF_VAR_aws_secret_key: lab.clouds.credentials.AWS_SECRET_ACCESS_KEY,
      AWS_ACCESS_KEY_ID: undefined,
    });
  });

  it("founds a cluster with cluster-builder's keys and credentials", async () => {
    const master = await jsonOf(cluster.k3span(...addFlat({ k3s_role: "master" })));
    assert.deepEqual(await instances(), [master.instance_status]);
  });

  it("makes one machine for a request whose caller is killed while it is being made", async () => {
    const add = [...addFlat({ k3s_role: "worker" }), "--request-id", "job-7"];
    await interrupt(cluster, add, /making its instance…/, "kill -9 of its process group");
    worker = await jsonOf(cluster.k3span(...add));
    assert.equal((await instances()).length, 2);
    assert.ok((await instances()).includes(worker.instance_status));
  });

  it("tells a machine that has vanished, and removes its node", async () => {
    await lab.clouds.remove(worker.instance_status);
    const { stdout } = await fails(cluster.k3span("status", "--json"), [], {
      code: 3,
      seconds: 300,
    });
    assert.equal(JSON.parse(stdout).nodes[worker.resource_name].state, "vanished");
    await succeeds(cluster.k3span("remove-node", worker.resource_name, "--yes"));
  });

  it("adds a group with --count, and finishes it when the cloud has refused one machine", async () => {
    const add = [
      "add-node",
      "--name",
      "batch",
      "--role",
      "worker",
      "--cloud",
      "aws",
      "--count",
      "2",
    ];
    add.push("--set", "region=eu-west-2", "--set", "instanceType=t3.medium", "--json");
    await lab.clouds.obstruct("refuse", /batch-1\/instance/);
    await fails(cluster.k3span(...add), [/node batch-1: .*ServiceUnavailable/], { seconds: 300 });
    const made = await instances();

    await lab.clouds.obstruct();
    const { nodes } = await jsonOf(cluster.k3span(...add));
    assert.deepEqual(await instances(), [...made, nodes["batch-1"].instanceId]);
    await cluster.fetchKubeconfig();
    assert.deepEqual(Object.values(await cluster.readiness()), [true, true, true]);
  });

  it("finishes a removal when the cloud has refused to delete one machine", async () => {
    const remove = ["remove-node", "batch-0", "batch-1", "--yes"];
    await lab.clouds.obstruct("refuse", /batch-1\/instance/);
    await fails(cluster.k3span(...remove), [/node batch-1: .*ServiceUnavailable/], {
      seconds: 300,
    });
    await lab.clouds.obstruct();
    await succeeds(cluster.k3span(...remove));
    assert.equal((await instances()).length, 1);
  });

  it("keeps the note of what a dead engine was making and no lookup finds, until unlock drops it", async () => {
    const file = join(cluster.stateDir, ".pulumi/stacks/k3span/fleet.json");
    const stored = JSON.parse(readFileSync(file, "utf8"));
    const { latest } = stored.checkpoint;
    const { urn, provider } = latest.resources.find(
      (it) => it.type === "aws:ec2/instance:Instance",
    );
    const type = "aws:ec2/route:Route";
    const resource = {
      urn: urn.replace(/[^$]*$/, `${type}::lost`),
      type,
      provider,
      custom: true,
    };
    latest.pending_operations = [{ type: "creating", resource }];
    writeFileSync(file, JSON.stringify(stored));

    const unlock = async (flag) => (await cluster.json("unlock", flag)).forgotten;
    assert.deepEqual(await unlock("--yes"), [`${type} "lost"`]);
    assert.deepEqual(await unlock("--dry-run"), []);
  });

  it("leaves nothing in the cloud", async () => {
    await succeeds(cluster.k3span("destroy", "--yes"));
    assert.deepEqual(
      (await lab.clouds.list()).filter(({ urn }) => urn?.includes(":fleet::")),
      [],
    );
  });

  it("founds one on OpenStack with cluster-builder's keys and credentials", async () => {
    const create = (type, inputs) => lab.clouds.create(`openstack:networking/${type}`, inputs);
    const network = await create("network:Network", { name: "theirs" });
    const idOf = async (type, name) =>
      (await lab.clouds.list()).find((it) => it.type.endsWith(type) && it.properties.name === name)
        .properties.id;
    const subnet = await create("subnet:Subnet", { networkId: network.id, cidr: "10.90.0.0/24" });
    const externalNetworkId = await idOf("network:Network", "public");
    const router = await create("router:Router", { externalNetworkId });
    await create("routerInterface:RouterInterface", { routerId: router.id, subnetId: subnet.id });
    cluster = new TestCluster(lab, "campus", { ownBackend: false });
    Object.assign(cluster.env, {
      TF_VAR_openstack_auth_method: "appcreds",
      TF_VAR_openstack_auth_url: lab.clouds.credentials.OS_AUTH_URL,
      TF_VAR_openstack_region: "RegionOne",
      TF_VAR_openstack_application_credential_id: "builder",
      TF_VAR_openstack_application_credential_secret: "an-application-secret",
    });

    const add = addFlat({
      cloud: "openstack",
      instance_type: undefined,
      k3s_role: "master",
      resource_name: "open_one",
      ssh_user: "ubuntu",
      openstack_image_id: await idOf("openstack:lab:Image", "ubuntu-24.04"),
      openstack_flavor_id: "m1.medium",
      network_id: network.id,
      use_block_device: "true",
      volume_size: "25",
      floating_ip_pool: "public",
      tcp_ports: [8080],
    });
    const answer = await jsonOf(cluster.k3span(...add));
    assert.match(answer.master_ip, /^198\.51\.100\./);
    assert.deepEqual([answer.resource_name, answer.instance_power_state], ["open-one", "active"]);
    const { properties } = (await lab.clouds.list()).find(({ urn }) =>
      /open-one\/instance/.test(urn),
    );
    assert.equal(properties.blockDevices[0].volumeSize, 25);
    assert.ok(!cluster.transcript.includes("an-application-secret"));
    await succeeds(cluster.k3span("destroy", "--yes"));
  });
});
