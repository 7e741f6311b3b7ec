import assert from "node:assert/strict";
import { nodeChanges } from "../../../../dist/core/lifecycle/restored-nodes.js";

const node = (name, { labels, annotations, ...spec } = {}) => ({
  metadata: { name, labels: { "k3span.io/cluster": "1d", ...labels }, annotations },
  spec,
});
const patchOf = ({ patches }, name) =>
  JSON.parse(new RegExp(`^${name} main (.*)$`, "m").exec(patches)[1]);
const taint = { key: "gpu", effect: "NoSchedule" };

describe("the Nodes of a restored datastore", () => {
  it("go if they were k3span's or a server, and are not in the cluster now", () => {
    const nodes = [
      node("main"),
      node("barn"),
      node("gone"),
      {
        metadata: { name: "server", labels: { "node-role.kubernetes.io/etcd": "true" } },
        spec: {},
      },
      { metadata: { name: "joined-by-hand" }, spec: {} },
    ];
    assert.equal(nodeChanges(nodes, { main: {}, barn: {} }, "main").deleted, "gone server");
  });

  it("lose only what k3s said of their last run", () => {
    const peer = node("peer", {
      labels: { site: "barn", "node-role.kubernetes.io/etcd": "true" },
      annotations: {
        "example.com/owner": "ops",
        "etcd.k3s.cattle.io/remove": "true",
        "k3s.io/external-ip": "192.0.2.1",
        "k3span.io/applied": "1234@site=barn;",
      },
      taints: [taint],
      unschedulable: true,
    });
    assert.deepEqual(patchOf(nodeChanges([peer], { peer: {} }, "main"), "peer"), {
      metadata: {
        labels: { "node-role.kubernetes.io/etcd": null },
        annotations: {
          "etcd.k3s.cattle.io/remove": null,
          "k3s.io/external-ip": null,
          "k3span.io/applied": "restored@site=barn;",
        },
      },
      spec: { taints: [taint], unschedulable: true },
    });
  });

  it("lose the cordon of an upgrade that was under way", () => {
    const drained = { annotations: { "k3span.io/drained": "yes" }, unschedulable: true };
    const nodes = [node("main", drained), node("barn", drained)];
    const changes = nodeChanges(nodes, { main: {}, barn: {} }, "main");
    for (const name of ["main", "barn"])
      assert.equal(patchOf(changes, name).spec.unschedulable, null);
  });

  it("are made anew, with the same marks, for another machine of a cloud's", () => {
    const marks = { labels: { site: "dc" }, taints: [taint], unschedulable: true };
    const nodes = ["same", "moved"].map((it) => node(it, { ...marks, providerID: "hcloud://1" }));
    const staying = { same: { providerId: "hcloud://1" }, moved: { providerId: "hcloud://2" } };
    const { deleted, created } = nodeChanges(nodes, staying, "main");
    const [{ metadata, spec }] = JSON.parse(created).items;
    assert.deepEqual(
      [deleted, metadata.name, metadata.labels.site, spec.providerID, spec.unschedulable],
      ["moved", "moved", "dc", "hcloud://2", true],
    );
    assert.deepEqual(
      spec.taints.map(({ key }) => key),
      ["gpu", "node.cloudprovider.kubernetes.io/uninitialized"],
    );
  });
});
