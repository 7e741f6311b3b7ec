import assert from "node:assert/strict";
import fc from "fast-check";
import { parse } from "yaml";
import {
  nodeConfig,
  renderConfig,
  restartFingerprint,
  secretsIn,
} from "../../../../dist/core/k3s/config.js";

const configFor = (role, more) =>
  nodeConfig({
    name: "a",
    role,
    clusterId: "1d",
    reach: "public",
    host: "a.example",
    privateAddresses: ["10.0.0.1"],
    publicAddresses: ["203.0.113.1"],
    membership: {},
    taints: [],
    clusterConfig: {},
    nodeConfig: {},
    ...more,
  });

describe("a node's config.yaml", () => {
  it("keeps server keys, known or not, off agents", () => {
    const clusterConfig = { disable: ["traefik"], "newer-key": true, "kubelet-arg+": ["a=1"] };
    const taken = (role) =>
      ["disable", "newer-key", "kubelet-arg"].filter(
        (key) => key in configFor(role, { clusterConfig }),
      );
    assert.deepEqual(taken("ha"), ["disable", "newer-key", "kubelet-arg"]);
    assert.deepEqual(taken("worker"), ["kubelet-arg"]);
  });

  it("lets a node replace, extend and remove values, but not k3span's own names and label", () => {
    const config = configFor("master", {
      taints: ["a:NoSchedule"],
      clusterConfig: { "kubelet-arg": ["a=1"], disable: ["traefik"], "tls-san": "api.example" },
      nodeConfig: {
        "kubelet-arg+": "b=2",
        disable: ["servicelb"],
        "flannel-backend": null,
        "node-label": ["x=y"],
      },
    });
    assert.deepEqual(config["kubelet-arg"], ["a=1", "b=2"]);
    assert.deepEqual(config.disable, ["servicelb"]);
    assert.ok(!("flannel-backend" in config));
    assert.deepEqual(config["tls-san"], ["api.example", "a.example", "203.0.113.1"]);
    assert.deepEqual(config["node-label"], ["x=y", "k3span.io/cluster=1d"]);
    assert.deepEqual(config["node-taint"], ["a:NoSchedule"]);
  });

  it("points flannel at the private interface when the default route is on another", () => {
    assert.equal(
      configFor("worker", { reach: "private", privateInterface: "eth1" })["flannel-iface"],
      "eth1",
    );
  });

  it("keeps any text as that text for a YAML 1.1 reader", () => {
    const text = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom("0644", "no", "1:30", "~", "a\u0085b"),
    );
    fc.assert(
      fc.property(text, (value) => {
        const rendered = renderConfig({ key: value, list: [value] });
        assert.doesNotMatch(rendered, /[\u007f-\u009f\u2028\u2029]/);
        assert.deepEqual(parse(rendered, { version: "1.1" }), { key: value, list: [value] });
      }),
      { seed: 1 },
    );
  });

  it("restarts k3s for a setting or a version, not for what only a first join reads", () => {
    const base = { server: "https://a:6443", token: "t", debug: false };
    const same = (config, version = "v1") =>
      restartFingerprint(config, version) === restartFingerprint(base, "v1");
    assert.ok(
      same({
        ...base,
        server: "https://b:6443",
        "node-taint": ["a:NoSchedule"],
        token: "K10ab::server:t",
      }),
    );
    assert.deepEqual(
      [same({ ...base, debug: true }), same({ ...base, token: "u" }), same(base, "v2")],
      [false, false, false],
    );
  });

  it("knows which values a journal must not show", () => {
    assert.deepEqual(
      secretsIn({ token: "K10ab::node:pw", "etcd-s3-secret-key": "k", debug: true }),
      ["pw", "k"],
    );
  });
});
