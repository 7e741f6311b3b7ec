import assert from "node:assert/strict";
import {
  acceptLosses,
  localVolumes,
  unmanagedPods,
} from "../../../../dist/core/lifecycle/holdings.js";

const on = (key, ...values) => ({ matchExpressions: [{ key, operator: "In", values }] });
const host = (...names) => on("kubernetes.io/hostname", ...names);
const volume = (name, terms, phase = "Bound", policy = "Delete") => ({
  metadata: { name },
  spec: {
    claimRef: { namespace: "shop", name },
    persistentVolumeReclaimPolicy: policy,
    nodeAffinity: terms && { required: { nodeSelectorTerms: terms } },
  },
  status: { phase },
});

describe("what nodes hold", () => {
  it("is each volume with data that no other node reaches", () => {
    const volumes = [
      volume("rows", [host("barn")]),
      volume("lvm", [on("topology.topolvm.io/node", "shed")]),
      volume("mirrored", [host("barn", "shed")]),
      volume("kept", [host("barn")], "Released", "Retain"),
      volume("elsewhere", [host("main")]),
      volume("also-elsewhere", [host("barn"), host("main")]),
      volume("zonal", [on("topology.kubernetes.io/zone", "eu-west-2a")]),
      volume("nfs", undefined),
      volume("unused", [host("barn")], "Available"),
      volume("going", [host("barn")], "Released"),
    ];
    assert.deepEqual(localVolumes(volumes, ["barn", "shed"]), [
      { id: "PersistentVolumeClaim/shop/rows", node: "barn" },
      { id: "PersistentVolumeClaim/shop/lvm", node: "shed" },
      { id: "PersistentVolumeClaim/shop/mirrored", node: "barn" },
      { id: "PersistentVolume/kept", node: "barn" },
    ]);
  });

  it("is each running pod without a controller", () => {
    const pod = (name, nodeName, ownerReferences, phase = "Running") => ({
      metadata: { namespace: "shop", name, ownerReferences },
      spec: { nodeName },
      status: { phase },
    });
    const pods = [
      pod("lone", "barn"),
      pod("owned", "barn", [{ controller: false }]),
      pod("managed", "barn", [{ controller: true }]),
      pod("done", "barn", undefined, "Succeeded"),
      pod("other", "main"),
    ];
    assert.deepEqual(unmanagedPods(pods, ["barn"]), { barn: ["shop/lone", "shop/owned"] });
  });

  it("goes only with consent for each claim", () => {
    const volumes = ["a", "b"].map((id) => ({ id, node: "barn" }));
    const accept = (consent) => acceptLosses({ volumes, unmanagedPods: {} }, consent);
    assert.throws(() => accept(undefined), { code: "refused", message: /- a: .*\n.*- b: / });
    assert.throws(() => accept(["a"]), {
      message: /loss:\n {2}- b: has its only copy on node barn$/,
    });
    assert.equal(accept(["a", "b"]).length, 2);
    assert.equal(accept(true).length, 2);
  });
});
