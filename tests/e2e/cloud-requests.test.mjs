// add-node and remove-node where a node is a machine that could leak.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fails, succeeds, TestCluster } from "./support/cluster.mjs";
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
    const master = JSON.parse(await succeeds(cluster.k3span(...addFlat({ k3s_role: "master" }))));
    assert.deepEqual(await instances(), [master.instance_status]);
  });

  it("makes one machine for a request whose caller is killed while it is being made", async () => {
    const add = [...addFlat({ k3s_role: "worker" }), "--request-id", "job-7"];
    await interrupt(cluster, add, /making its instance…/, "kill -9 of its process group");
    worker = JSON.parse(await succeeds(cluster.k3span(...add)));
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

  it("keeps the note of a machine that a dead engine was making, until unlock drops it", async () => {
    const file = join(cluster.stateDir, ".pulumi/stacks/k3span/fleet.json");
    const stored = JSON.parse(readFileSync(file, "utf8"));
    const { latest } = stored.checkpoint;
    const { urn, type, provider } = latest.resources.find(
      (it) => it.type === "aws:ec2/instance:Instance",
    );
    const resource = {
      urn: urn.replace(/[^:]*$/, "k3s-lost/instance"),
      type,
      provider,
      custom: true,
      inputs: { tags: { Name: "lost" } },
    };
    latest.pending_operations = [{ type: "creating", resource }];
    writeFileSync(file, JSON.stringify(stored));

    const unlock = async (flag) =>
      JSON.parse(await succeeds(cluster.k3span("unlock", flag, "--json"))).forgotten;
    assert.deepEqual(await unlock("--yes"), ['aws:ec2/instance:Instance "lost"']);
    assert.deepEqual(await unlock("--dry-run"), []);
  });

  it("leaves nothing in the cloud", async () => {
    await succeeds(cluster.k3span("destroy", "--yes"));
    assert.deepEqual(
      (await lab.clouds.list()).filter(({ urn }) => urn?.includes(":fleet::")),
      [],
    );
  });
});
