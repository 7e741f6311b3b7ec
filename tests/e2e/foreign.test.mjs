// Nodes and manifests for a cluster that k3span did not build.
import assert from "node:assert/strict";
import { join } from "node:path";
import { checkout, folderWith } from "../support/files.mjs";
import { eventually, fails, jsonOf, succeeds, TestCluster } from "./support/cluster.mjs";
import { assertClean, etcdMembers, k3sConfig, k3sRuns, shell } from "./support/hosts.mjs";
import { sharedLab } from "./support/shared-lab.mjs";
import { describeSlow } from "./support/slow.mjs";

describeSlow("a cluster that k3span did not build", () => {
  let lab, user, master, first, second, peer, runs;
  const k3span = (args, options) =>
    user.run(["node", join(checkout, "automation/k3span.js"), ...args], options);
  const kubectl = (words) => shell(lab, master, `k3s kubectl ${words}`);

  before(async () => {
    lab = await sharedLab();
    [master, first, second] = lab.hosts;
    peer = lab.hosts.at(-1);
    user = new TestCluster(lab, `joined-${master.address.replaceAll(".", "-")}`, {
      ownBackend: false,
    });
    // As cluster-builder starts a master, up to its version 0.5.0.
    await shell(
      lab,
      master,
      `curl -sfL https://get.k3s.io | K3S_TOKEN=their-token sh -s - server --node-name theirs --cluster-init \\
        --node-external-ip ${master.address} --flannel-backend wireguard-native --flannel-external-ip`,
    );
    runs = await k3sRuns(lab, [master]);
  });

  after(() => lab.resetHost(master.name));

  it("takes several workers in one update, by master_ip and k3s_token alone", async () => {
    const common = {
      cloud: "edge",
      k3s_role: "worker",
      master_ip: master.address,
      k3s_token: "their-token",
      ssh_user: lab.user,
      ssh_key: lab.keyPath,
    };
    const nodes = Object.entries({ first, second }).map(([resource_name, { address }]) => ({
      ...common,
      resource_name,
      edge_device_ip: address,
    }));
    const answer = await jsonOf(
      k3span(["add-node", "-", "--json"], { input: JSON.stringify({ nodes }) }),
    );
    assert.deepEqual(answer.nodes[1], {
      cluster_name: user.name,
      resource_name: "second",
      k3s_role: "worker",
      master_ip: master.address,
      k3s_token: "their-token",
      worker_ip: second.address,
      ha_ip: null,
      edge_device_ip: second.address,
    });
    await eventually(() => kubectl("wait --for condition=Ready node/first node/second"));
    await fails(user.k3span("kubeconfig"), [/no login there/], { code: 2 });
  });

  it("takes manifests once there is a login on its master", async () => {
    const folder = folderWith({
      "map.yaml": "{ apiVersion: v1, kind: ConfigMap, metadata: { name: ours } }",
    });
    const login = [
      "--master-ip",
      master.address,
      "--master-ssh-user",
      lab.user,
      "--master-ssh-key",
      lab.keyPath,
    ];
    await succeeds(k3span(["deploy-manifests", folder, ...login]));
    await kubectl("get configmap ours");
    assert.match(await succeeds(user.k3span("status")), /first +ready[^]*No problem found/);
  });

  it("takes a further server into its etcd, and lets it leave", async () => {
    const theirs = {
      masterIp: master.address,
      token: "their-token",
      masterSsh: { user: lab.user, keyPath: lab.keyPath },
    };
    await succeeds(user.addNode({ name: "peer", role: "ha", host: peer.address, ...theirs }));
    assert.deepEqual(await etcdMembers(lab, master), ["peer", "theirs"]);
    await succeeds(user.k3span("remove-node", "peer", "--yes"));
    assert.deepEqual(await etcdMembers(lab, master), ["theirs"]);
    await assertClean(lab, peer);
  });

  it("reads the settings of a master that has k3s's own network, so that a server can join it", async () => {
    const [plain, joiner] = lab.hosts.slice(3, 5);
    const [release] = lab.versions;
    await shell(
      lab,
      plain,
      `curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=${release} K3S_TOKEN=plain-token sh -s - server \\
        --node-name plain --cluster-init --cluster-cidr 10.52.0.0/16 --disable traefik,servicelb --secrets-encryption`,
    );
    await eventually(() => shell(lab, plain, "k3s kubectl wait --for condition=Ready node/plain"));
    const other = new TestCluster(lab, "beside", { ownBackend: false });
    const masterSsh = { user: lab.user, keyPath: lab.keyPath };
    const theirs = { masterIp: plain.address, token: "plain-token", masterSsh };
    const added = await succeeds(
      other.addNode({ name: "joiner", role: "ha", host: joiner.address, ...theirs }),
    );

    assert.equal(JSON.parse(added).k3sVersion, release);
    assert.deepEqual(await etcdMembers(lab, plain), ["joiner", "plain"]);
    assert.equal((await k3sConfig(lab, joiner))["flannel-backend"], "vxlan");
    await succeeds(other.k3span("destroy", "--yes"));
    await lab.resetHost(plain.name);
  });

  it("lets a node go in good order, and outlives destroy untouched", async () => {
    await succeeds(user.k3span("remove-node", "first", "--yes"));
    assert.equal(await kubectl("get nodes -o name"), "node/second\nnode/theirs\n");
    await succeeds(user.k3span("destroy", "--yes"));
    assert.equal(await kubectl("get nodes -o name"), "node/theirs\n");
    assert.equal(await kubectl("get configmap ours --ignore-not-found"), "");
    assert.deepEqual(await k3sRuns(lab, [master]), runs);
    await Promise.all([first, second].map((host) => assertClean(lab, host)));
  });
});
