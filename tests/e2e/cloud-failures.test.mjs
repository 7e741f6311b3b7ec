// OpenStack accepts a creation and fails to finish it, and two people share one cluster there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folderWith } from "../support/files.mjs";
import { CloudCluster, cloudVolume } from "./support/clouds.mjs";
import { fails, succeeds } from "./support/cluster.mjs";
import { etcdMembers, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("a cloud that fails halfway", function () {
  this.bail(true);
  let lab, cluster;
  const servers = ["main", "peer-0", "peer-1"];
  const idsOf = async (kind) =>
    (await lab.clouds.list())
      .filter(({ type, urn }) => type.endsWith(`:${kind}`) && urn?.includes(":halfway::"))
      .map(({ properties }) => properties.id);
  const slowly = { seconds: 300 };

  before(async () => {
    lab = await sharedLab();
    cluster = new CloudCluster(lab, "halfway");
    await cluster.initProject();
    cluster.configure({
      apiLoadBalancer: true,
      reach: "private",
      k3s: { config: { disable: ["traefik", "metrics-server"] } },
      clouds: { openstack: { flavor: "m1.small" } },
    });
    cluster.changeNodes({ main: { role: "master", cloud: "openstack" } });
  });

  after(() => lab.clouds.obstruct());

  it("makes no second balancer beside one that failed, and deletes that one", async () => {
    await lab.clouds.obstruct("fail", /:LoadBalancer::|main\/instance/);
    await fails(cluster.up("--continue-on-error"), [/unexpected state 'ERROR'/], slowly);
    const [lost] = await idsOf("LoadBalancer");
    await fails(
      cluster.up(),
      [new RegExp(`left ${lost} in its cloud|main failed to build`)],
      slowly,
    );
    assert.deepEqual(await idsOf("LoadBalancer"), [lost]);

    await lab.clouds.obstruct("fail", /:LoadBalancer::/);
    await fails(cluster.k3span("up", "--yes"), [/unexpected state 'ERROR'/], slowly);
    assert.deepEqual(await idsOf("LoadBalancer"), []);
  });

  it("names a machine whose build failed, and replaces it", async () => {
    await lab.clouds.obstruct();
    await succeeds(cluster.k3span("up", "--yes"));
    cluster.changeNodes({ peer: { role: "ha", cloud: "openstack", count: 2 } });
    await lab.clouds.obstruct("fail", /peer-0\/instance/);
    await fails(cluster.up(), [/No valid host/], slowly);
    await lab.clouds.obstruct();
    await fails(cluster.up(), [/node peer-0 failed to build. "k3span up" makes another/], slowly);

    await succeeds(cluster.k3span("up", "--yes"));
    await cluster.fetchKubeconfig();
    await cluster.assertReady(servers);
    assert.equal((await idsOf("Instance")).length, 3);
  });

  it("lets a colleague replace two servers in one update, one after the other", async () => {
    cluster.env.OS_USERNAME = "colleague";
    const { uid } = (await cluster.get("namespace", "kube-system")).metadata;
    const old = await cluster.machines();
    await succeeds(cluster.up("--replace", old.main.urn, "--replace", old["peer-1"].urn));

    const now = await cluster.machines();
    assert.deepEqual(
      servers.map((it) => now[it].instanceId === old[it].instanceId),
      [false, true, false],
    );
    assert.deepEqual(await etcdMembers(lab, now.main), servers);
    assert.equal((await cluster.get("namespace", "kube-system")).metadata.uid, uid);
  });

  it("moves its machines to a new SSH key, and gives that to the next", async () => {
    const key = join(folderWith(), "key");
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    const [, body] = readFileSync(`${key}.pub`, "utf8").split(" ");
    const keysOn = async (name) =>
      (
        await shell(lab, (await cluster.machines())[name], "cat ~ubuntu/.ssh/authorized_keys")
      ).match(/AAAA\S+/g);
    await cluster.withoutRestarts(() =>
      succeeds(cluster.k3span("rotate-ssh-key", "--ssh-key", key, "--yes")),
    );
    assert.deepEqual(await keysOn("main"), [body]);
    await succeeds(cluster.up("--expect-no-changes"));

    const extra = ["add-node", "--name", "extra", "--role", "worker", "--cloud", "openstack"];
    await succeeds(cluster.k3span(...extra));
    assert.deepEqual(await keysOn("extra"), [body]);

    const update = () => cluster.k3span(...extra, "--ssh-key", lab.keyPath, "--update");
    await fails(update(), [/new SSH key, so nothing was changed/], { code: 2 });
    const byHand = `echo '${readFileSync(`${lab.keyPath}.pub`, "utf8")}' >~ubuntu/.ssh/authorized_keys`;
    await shell(lab, (await cluster.machines()).extra, byHand);
    await succeeds(update());
    await succeeds(cluster.k3span("exec", "--", "true"));
  });

  it("stops a plain destroy once for a volume that would stay, and then leaves nothing", async () => {
    const volume = cloudVolume("cinder.csi.openstack.org", "0123");
    const create = ["kubectl", "--kubeconfig", cluster.kubeconfig, "create", "-f", "-"];
    await succeeds(cluster.run(create, { input: JSON.stringify(volume) }));
    const destroy = () => cluster.pulumi("destroy", "--yes", "--skip-preview");
    await fails(destroy(), [/0123 of PersistentVolume\/data/]);
    await succeeds(destroy());
    assert.deepEqual(await cluster.cloudResources(), {});
  });
});
