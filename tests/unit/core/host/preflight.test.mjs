import assert from "node:assert/strict";
import { preflightData } from "../../../../dist/core/host/preflight.js";

const dataOf = (settings) =>
  preflightData({
    role: "worker",
    release: "v1.34.3+k3s1",
    backend: "vxlan",
    userConfig: {},
    serverConfig: {},
    ...settings,
  });

describe("preflightData", () => {
  it("asks for cgroup v2 from v1.35, unless the kubelet is told to take v1", () => {
    const release = "v1.35.0+k3s1";
    const needs = (settings) => dataOf(settings).needs_cgroup_v2;
    assert.equal(needs({}), false);
    assert.equal(needs({ release }), true);
    for (const flag of ["fail-cgroupv1=false", "--fail-cgroupv1=false"])
      assert.equal(needs({ release, userConfig: { "kubelet-arg": ["v=2", flag] } }), false);
  });

  it("names the module and the ports of the node's role and config", () => {
    const needs = (settings) => [dataOf(settings).overlay, dataOf(settings).ports];
    assert.deepEqual(needs({}), ["vxlan", "tcp:10250 tcp:10248 tcp:6444 udp:8472"]);
    const userConfig = { "https-listen-port": 7443, "kubelet-arg": "port=10350" };
    assert.deepEqual(needs({ role: "ha", etcd: true, backend: "wireguard-native", userConfig }), [
      "wireguard",
      "tcp:10350 tcp:10248 tcp:7443 tcp:7444 tcp:10257 tcp:10259 tcp:2379 tcp:2380 udp:51820",
    ]);
    assert.deepEqual(needs({ backend: "none", userConfig: { "bind-address": "10.0.0.1" } }), [
      undefined,
      "tcp:10248 tcp:6444",
    ]);
  });
});
